"""The ONNX benchmark's models, against ONNX Runtime with its best settings."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from onnx_models import Case, contenders
from turns import medians

from survey.rows import COMMAND, Row, Work, run_group, split

INTERFACES = {"Yoke, C": "C", "yoke infer": COMMAND}
# In a sample, from the layers in tests/onnx/make_fixtures.py.
MULTIPLY_ADDS = {
    "mlp": 16 * 128 + 128 * 128 + 128 * 8,
    "cnn": 64 * 9 * 16 + 16 * 9 * 16 * 16 + 256 * 4,
    "two": 20 * 64 + 64 * 64 + 64 * 8,
}


def model(name: str, turns: int) -> Iterator[Row]:
    for samples in 1, 30_000:
        with tempfile.TemporaryDirectory() as folder:
            case = Case(name, samples, Path(folder))
            own, others = split(medians(contenders(case, case), turns), INTERFACES)
        others = {f"ONNX Runtime, {label}": seconds for label, seconds in others.items()}
        given = f"{name}, {samples:,} sample" + "s" * (samples > 1)
        work = Work(2 * samples * MULTIPLY_ADDS[name])
        for label, seconds in own.items():
            yield Row("ONNX model", given, INTERFACES[label], seconds, others, work)


if __name__ == "__main__":
    run_group({name: partial(model, name) for name in MULTIPLY_ADDS})
