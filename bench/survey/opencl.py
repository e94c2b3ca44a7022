"""The OpenCL kernels on PoCL, which is really the CPU, beside Yoke's own CPU kernels and their answers."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from unittest.mock import patch

from common import require_below, yoke
from heat_runs import frames_of, network_flops, train_briefly
from runs import run_yoke
from turns import in_turns, seconds_of

from survey import systems
from survey.forecasts import MEDIUM, Forecast
from survey.rows import Row, Work, run_group

ON_CORES = "Yoke's CPU kernels"


def compare(feature: str, given: str, run: Callable[[str], float], work: Work, turns: int) -> Iterator[Row]:
    """`run` takes the devices, and returns the seconds of the work itself. The cold run is made once."""
    emulated = yoke("info", "--devices", "opencl")["workers"][0]["emulated"]
    interface = "command, OpenCL" + " (PoCL)" * emulated

    def both_times(devices: str) -> tuple[float, float]:
        start = time.perf_counter()
        return run(devices), time.perf_counter() - start

    run("cpu")
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, POCL_CACHE_DIR=cache):
        cold = seconds_of(run, "opencl")
        results = in_turns({devices: partial(both_times, devices) for devices in ("opencl", "cpu")}, turns)
    (inner, warm), (cpu_inner, cpu_whole) = (
        map(statistics.median, zip(*each, strict=True)) for each in results.values()
    )
    yield Row(feature, given, interface, inner, {ON_CORES: cpu_inner}, work, peers=False)
    for state, seconds in ("warm", warm), ("cold", cold):
        title = f"{feature.split(',')[0]}, whole process, {state} kernel cache"
        yield Row(title, given, interface, seconds, {ON_CORES: cpu_whole}, peers=False)


def transformer(turns: int) -> Iterator[Row]:
    forecast = Forecast(MEDIUM, 16, repeat=3)
    return compare(
        "Transformer", str(forecast), lambda on: forecast.command(devices=on), forecast.work, turns
    )


def solver(turns: int) -> Iterator[Row]:
    system = systems.PLANE
    solve = partial(run_yoke, system, "amg")
    given, work = systems.described(system), systems.work_of(system, solve(), set_up=False)
    return compare("CG + multigrid, solve", given, lambda on: solve(devices=on)["solve_seconds"], work, turns)


def training(turns: int) -> Iterator[Row]:
    data = frames_of(37, 53, 6)
    expected = train_briefly(data, 16, "cpu")["loss"]

    def run(devices: str) -> float:
        report = train_briefly(data, 16, devices)
        require_below(abs(report["loss"] / expected - 1), 5e-3, f"the loss on {devices}")
        return float(1 / report["samples_per_second"])

    work = Work(network_flops(37, 53, 16)[1])
    return compare("Heat training, a sample", "37 × 53, width 16", run, work, turns)


if __name__ == "__main__":
    run_group({"transformer": transformer, "solver": solver, "training": training})
