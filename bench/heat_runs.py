"""Runs `yoke heat` on data sets that are generated once."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from common import WORK, yoke

FOLDER = WORK.resolve() / "heat"


def network_flops(rows: int, columns: int, width: int) -> tuple[float, float]:
    """A sample's, by the definition: forward, and in a training step, whose input needs no gradient."""
    pixels = -(-rows // 4) * -(-columns // 4) * 16
    first, forward = 27 * width, 36 * width + 41 * width**2
    return 2 * pixels * forward, 2 * pixels * (3 * forward - first)


def generate(path: Path, *options: object) -> dict[str, Any]:
    return yoke("heat", "generate", path, "--devices", "cpu", *options, scheduler="hybrid-tabu")


def data_set(name: str, *options: object) -> Path:
    path = FOLDER / name
    if not (path / "recording-flux.npy").exists():
        generate(path, *options)
    return path


def frames_of(rows: int, columns: int, simulations: int) -> Path:
    options = ["--rows", rows, "--columns", columns, "--simulations", simulations]
    return data_set(f"{rows}x{columns}-{simulations}", *options)


def train(data: Path, model: Path, *options: object, launcher: Sequence[str] = ()) -> dict[str, Any]:
    arguments = ["heat", "train", data, "-o", model, "--restart", *options]
    return yoke(*arguments, scheduler="hybrid-fuse", launcher=launcher)


def predict(model: Path, data: Path, *options: object) -> dict[str, Any]:
    frames, truth = data / "test-temperature.npy", data / "test-flux.npy"
    return yoke("heat", "predict", model, frames, "-o", FOLDER / "flux.npy", "--truth", truth, *options)


def train_briefly(data: Path, width: int, devices: str, launcher: Sequence[str] = ()) -> dict[str, Any]:
    options = ["--width", width, "--epochs", 3, "--rate", 1e-3, "--devices", devices]
    return train(data, FOLDER / "timed.safetensors", *options, launcher=launcher)
