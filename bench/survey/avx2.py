"""The AVX2 kernels, on a processor that may have more. The sparse kernels are AVX2's in any case."""

import os

# Read when the libraries load. ONNX Runtime has no such setting.
os.environ |= {
    "YOKE_CPU_KERNELS": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}

from collections.abc import Iterator
from functools import partial

from common import Case, core_count
from turns import medians

import infer
from survey import heat
from survey.forecasts import LONG, MEDIUM, NARROW, Forecast
from survey.rows import COMMAND, Row, run_group
from survey.transformer import ready_peers


def forecasts(case: Case, sample_counts: list[int], turns: int) -> Iterator[Row]:
    peers = infer.make_peers(case, core_count(), "cpu")
    for samples in sample_counts:
        forecast = Forecast(case, samples)
        seconds = medians(ready_peers(forecast, peers) | {COMMAND: forecast.command}, turns)
        row = partial(Row, "Transformer", str(forecast), work=forecast.work, avx2=True)
        yield row(f"{COMMAND}, AVX2", seconds[COMMAND], {"PyTorch, AVX2": seconds[infer.ONCE]})
        unheld = {f"{infer.ONNX}, at full width": seconds[infer.ONNX]}
        yield row(f"{COMMAND}, AVX2; the peer is not held to it", seconds[COMMAND], unheld)


def training(shape: tuple[int, int, int], turns: int) -> Iterator[Row]:
    return heat.training(heat.case_of(shape), shape, turns, avx2=True)


if __name__ == "__main__":
    run_group(
        {
            "width 96": partial(forecasts, NARROW, [4096]),
            "width 256": partial(forecasts, MEDIUM, [1, 150]),
            "width 768": partial(forecasts, LONG, [12]),
            "heat, width 4": partial(training, (37, 53, 4)),
            "heat, width 16": partial(training, (37, 53, 16)),
        }
    )
