"""Writes tests/io/fixtures with NumPy, PyTorch and safetensors themselves.

Element i of every array, counted in C order, is (i - 7) / 4, which all the float types hold exactly.
"""

from pathlib import Path

import numpy
import torch
from safetensors.torch import save_file

FOLDER = Path(__file__).parent / "fixtures"


def ramp(*shape: int) -> numpy.ndarray:
    return numpy.array((numpy.arange(numpy.prod(shape, dtype=int)) - 7) / 4).reshape(shape)


def save(name: str, array: numpy.ndarray, version: tuple[int, int] | None = None) -> None:
    with open(FOLDER / f"{name}.npy", "wb") as file:
        numpy.lib.format.write_array(file, array, version)


def write_arrays() -> None:
    cube = ramp(2, 3, 4)
    for width in (2, 4, 8):
        for endian, mark in (("little", "<"), ("big", ">")):
            for order in "CF":
                save(f"f{width}-{endian}-{order}", cube.astype(f"{mark}f{width}", order=order))
    save("version-2", cube, (2, 0))
    save("version-3", cube, (3, 0))
    save("scalar", ramp().astype("f4"))
    save("vector", ramp(5).astype("f4"))
    save("empty", ramp(0, 5, 512).astype("f4"))
    save("nine-axes", ramp(*[1] * 9))
    save("integers", cube.astype("i2"))
    save("booleans", cube > 0)
    save("complex", ramp(2).astype("c8"))
    save("text", numpy.array(["1.5"]))
    save("objects", numpy.array([[1.0], [2.0, 3.0]], dtype=object))
    save("structured", numpy.zeros(1, [("u", "f4"), ("v", "f4")]))
    numpy.savez_compressed(FOLDER / "archive.npz", cube=cube)


def write_models() -> None:
    cube = torch.from_numpy(ramp(2, 3, 4))
    tensors = {
        "f16": cube.half(),
        "bf16": cube.bfloat16(),
        "f32": cube.float(),
        "f64": cube,
        "scalar": torch.from_numpy(ramp()).float(),
        "empty": torch.zeros(0, 3),
        "steps": torch.tensor([12]),
    }
    save_file(tensors, FOLDER / "types.safetensors", {"heads": "3"})
    pair = {"a.bias": torch.from_numpy(ramp(5)).float(), "a.weight": cube.float()}
    save_file(pair, FOLDER / "pair.safetensors", {"heads": "16"})
    save_file({}, FOLDER / "nothing.safetensors")
    torch.save(pair, FOLDER / "checkpoint.pt")
    torch.save(pair, FOLDER / "legacy.pt", _use_new_zipfile_serialization=False)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    write_arrays()
    write_models()
