"""Small commands as whole processes, against the 0.15 s that they may take."""

from collections.abc import Iterator
from functools import partial

from runs import run_yoke
from turns import Jobs, medians, timed

from survey import systems
from survey.forecasts import NARROW, Forecast
from survey.rows import COMMAND, Row, run_group

TARGET = {"the target": 0.15}


def small_commands(turns: int) -> Iterator[Row]:
    """The times include the checking of the answers, which takes about a millisecond."""
    system, forecast = systems.SMALL_PLANE, Forecast(NARROW, 1)
    given = {"solve": systems.described(system), "infer": str(forecast)}
    jobs: Jobs = {"solve": partial(run_yoke, system, "default"), "infer": forecast.command}
    for job in jobs.values():
        job()  # a host's first run calibrates StarPU
    for name, seconds in medians(timed(jobs), 3 * turns).items():
        yield Row(f"yoke {name}, whole process", given[name], COMMAND, seconds, TARGET, peers=False)


if __name__ == "__main__":
    run_group({"small commands": small_commands})
