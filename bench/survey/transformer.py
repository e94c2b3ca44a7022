"""Transformers of other shapes, against ONNX Runtime and PyTorch."""

import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
from common import Case, core_count, output_of
from turns import Contenders, median_call, medians, seconds_of, timed

import infer
from survey.callers import FORTRAN, scratch
from survey.forecasts import LONG, MEDIUM, NARROW, SECONDS_A_TURN, STEPPING, Forecast
from survey.rows import COMMAND, HAS_TWO_CORES, TWO_RANKS, Row, Work, run_group, split

LOW_PRECISIONS = ["bfloat16", "int8"]


def ready_peers(forecast: Forecast, peers: dict[str, infer.Peer]) -> Contenders:
    """Warms them up, takes the expected answer from them, and sets the length of Yoke's turns."""
    calls = {name: partial(peers[name], forecast.inputs) for name in (infer.ONCE, infer.ONNX)}
    for name, call in calls.items():
        forecast.check(call(), name)
    forecast.fit_repeat(median_call(calls[infer.ONNX], 0))
    return {name: partial(median_call, call, SECONDS_A_TURN) for name, call in calls.items()}


def interfaces(forecast: Forecast, all_of_them: bool) -> Contenders:
    ours: Contenders = {COMMAND: forecast.command}
    if HAS_TWO_CORES and (forecast.samples > 1 or all_of_them):
        ours[TWO_RANKS] = partial(forecast.command, ranks=2)
    if all_of_them:
        ours["C"] = forecast.from_c
    if all_of_them and FORTRAN.exists():
        ours["Fortran, real64"] = forecast.from_fortran
    return ours


def calls(case: Case, many: int, turns: int) -> Iterator[Row]:
    peers = infer.make_peers(case, core_count(), "cpu")
    for samples in 1, many:
        forecast = Forecast(case, samples)
        ours = interfaces(forecast, case in (NARROW, MEDIUM))
        for precision in LOW_PRECISIONS if case == MEDIUM else []:
            ours[precision] = partial(
                forecast.command, "--precision", precision, tolerance=infer.LOW_TOLERANCE
            )
        own, others = split(medians(ready_peers(forecast, peers) | ours, turns), ours)
        for name, seconds in own.items():
            if name in LOW_PRECISIONS:
                yield Row(f"Transformer in {name}, against float32", str(forecast), COMMAND, seconds, others)
            else:
                yield Row("Transformer", str(forecast), name, seconds, others, forecast.work)


def whole_process(case: Case, samples: int, turns: int) -> Iterator[Row]:
    forecast, answer = Forecast(case, samples), scratch("answer.npy")
    if not case.path(".onnx").exists():
        infer.make_peers(case, 1, "cpu")

    def peer(suffix: str) -> float:
        arguments = [case.path(suffix), forecast.source, answer, case.steps]
        seconds = seconds_of(output_of, sys.executable, "-m", "survey.peer_process", *arguments)
        forecast.check(np.load(answer), "the peer")
        return seconds

    size = case.model().stat().st_size
    contenders: Contenders = {
        f"{infer.ONNX}, in Python": partial(peer, ".onnx"),
        "PyTorch": partial(peer, ".safetensors"),
    }
    ours = timed(interfaces(forecast, all_of_them=False))
    own, others = split(medians(contenders | ours, turns), ours)
    work = Work(forecast.work.flops, 2 * size + forecast.work.bytes)  # packing reads and writes the weights
    for name, seconds in own.items():
        yield Row(
            "Transformer, whole process", f"{forecast}, {size / 1e6:.0f} MB", name, seconds, others, work
        )


if __name__ == "__main__":
    run_group(
        {
            "width 96": partial(calls, NARROW, 4096),
            "width 192": partial(calls, STEPPING, 200),
            "width 256": partial(calls, MEDIUM, 150),
            "width 768": partial(calls, LONG, 12),
            "whole process, width 256": partial(whole_process, MEDIUM, 150),
            "whole process, width 1024": partial(whole_process, Case(), 16),
        }
    )
