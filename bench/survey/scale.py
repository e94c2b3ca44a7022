"""Time and peak memory at ten times the usual size, against what the job needs by the usual size's figures.

A job needs time in proportion to its size. It needs memory in proportion too, above a part that is fixed.
"""

import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from common import Case, peak_resident_bytes
from flow_cavity import Cavity, run_case
from heat_runs import frames_of, train_briefly
from matrices import SYSTEMS, System
from runs import run_yoke
from turns import in_turns

from survey.forecasts import Forecast
from survey.rows import COMMAND, Row, run_group

# Takes a launcher, and returns the seconds of the work.
Run = Callable[[list[str]], float]
# A virtual machine takes freed pages back after two seconds, and they then cost far more to touch. Without a
# pause, the small run would find all its memory ready from the large one, which finds little.
PAUSE_SECONDS = 3


def measure(run: Run) -> tuple[float, int]:
    time.sleep(PAUSE_SECONDS)
    seconds: list[float] = []
    peak = peak_resident_bytes(lambda launcher: seconds.append(run(launcher)))
    return seconds[0], peak


def growth(
    feature: str, unit: str, runs: dict[int, Run], fixed_bytes: Callable[[float], float], turns: int
) -> Iterator[Row]:
    """`runs` has the two sizes. `fixed_bytes` takes the peak at the usual one."""
    results = in_turns({size: partial(measure, run) for size, run in runs.items()}, turns)
    (seconds, peak), (large_seconds, large_peak) = (
        map(statistics.median, zip(*each, strict=True)) for each in results.values()
    )
    usual, large = runs
    factor, fixed = large / usual, fixed_bytes(peak)
    row = partial(Row, input=f"{large:,} {unit}", interface=COMMAND, peers=False)
    need = f"scaled from {usual:,}"
    yield row(f"{feature}: time", ours=large_seconds, others={need: factor * seconds})
    yield row(
        f"{feature}: memory", ours=large_peak, others={need: fixed + factor * (peak - fixed)}, unit="bytes"
    )


def idle_bytes(_peak: float) -> float:
    return peak_resident_bytes(lambda launcher: run_yoke(SYSTEMS["small"], "amg", launcher=launcher))


def inference(turns: int) -> Iterator[Row]:
    """Only the samples and their forecasts may take more memory."""
    case, usual = Case(), Forecast(Case(), 256)

    def run(forecast: Forecast, launcher: list[str]) -> float:
        report = case.infer(forecast.source, "--devices", "cpu", launcher=launcher)
        usual.check(case.outputs()[: usual.samples], "Yoke")
        return float(report["seconds"])

    runs: dict[int, Run] = {each.samples: partial(run, each) for each in (usual, Forecast(case, 2560))}
    arrays = 4 * usual.samples * (case.frames + case.steps) * case.features
    return growth("TBL-Transformer", "samples", runs, lambda peak: peak - arrays, turns)


def multigrid(turns: int) -> Iterator[Row]:
    def run(system: System, launcher: list[str]) -> float:
        return float(run_yoke(system, "amg", launcher=launcher)["total_seconds"])

    systems = SYSTEMS["grid"], replace(SYSTEMS["grid"], size=10 * SYSTEMS["grid"].size)
    runs: dict[int, Run] = {system.rows: partial(run, system) for system in systems}
    return growth("CG + multigrid, set-up and solve", "rows", runs, idle_bytes, turns)


def training(turns: int) -> Iterator[Row]:
    def run(side: int, launcher: list[str]) -> float:
        return float(1 / train_briefly(frames_of(side, side, 10), 8, "cpu", launcher)["samples_per_second"])

    runs: dict[int, Run] = {side**2: partial(run, side) for side in (100, 316)}
    return growth("Heat training, a sample", "pixels", runs, idle_bytes, turns)


def flow(turns: int) -> Iterator[Row]:
    """Twenty steps at the same Courant and cell Reynolds numbers, with set-up and output."""

    def run(side: int, launcher: list[str]) -> float:
        case = Cavity(3, side, 0.08 / side, 20 / side).case_file(f"step = {1 / side}")
        return float(run_case(case, launcher=launcher)["seconds"])

    runs: dict[int, Run] = {side**3: partial(run, side) for side in (37, 80)}
    return growth("Flow", "cells", runs, idle_bytes, turns)


if __name__ == "__main__":
    run_group({"inference": inference, "multigrid": multigrid, "training": training, "flow": flow})
