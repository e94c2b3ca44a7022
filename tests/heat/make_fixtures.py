"""Writes tests/heat/data with scikit-image, tifffile and PyTorch. Build yoke, and then run:

PYTHONPATH=bench python tests/heat/make_fixtures.py

version-1.* and conditions.json stand for files that users have: they are made only if they are missing.
"""

import shutil
import tempfile
from pathlib import Path

import heat_peer
import numpy
import tifffile
import torch
from common import yoke
from skimage.metrics import structural_similarity

FOLDER = Path(__file__).parent / "data"


def write_ssim() -> None:
    """Pairs of frames, [pair][2][row][column], and their SSIM with a range of 3e5."""
    random = numpy.random.default_rng(0)
    y, x = numpy.mgrid[:15, :18]
    ring = 3e5 * (abs(numpy.hypot(x - 9, y - 6) - 4) < 1.5)
    noise = random.standard_normal((2, *ring.shape))
    pairs = [(ring, ring + 2e3 * noise[0]), (ring, 0 * ring), (ring, numpy.roll(ring, 2, 1)), 1e5 * noise]
    frames = numpy.array(pairs, "f4")
    numpy.save(FOLDER / "ssim-frames.npy", frames)
    values = [structural_similarity(a, b, data_range=3e5) for a, b in frames.astype("f8")]
    numpy.save(FOLDER / "ssim.npy", values)


def write_tiffs() -> None:
    """Element i of each stack [3, 5, 18] is i % 100, less 50 if its type has a sign."""
    ramp = (numpy.arange(3 * 5 * 18) % 100).reshape(3, 5, 18)
    grey = {"photometric": "minisblack"}
    tifffile.imwrite(FOLDER / "uint8.tif", ramp.astype("u1"), **grey)
    tifffile.imwrite(FOLDER / "uint16-imagej.tif", ramp.astype(">u2"), imagej=True, byteorder=">")
    tifffile.imwrite(FOLDER / "int16-strips.tif", (ramp - 50).astype("i2"), rowsperstrip=2, **grey)
    tifffile.imwrite(
        FOLDER / "float32-tiles.tif", (ramp - 50).astype("f4"), tile=(16, 16), compression="zlib", **grey
    )
    tifffile.imwrite(FOLDER / "float64-big.tif", (ramp - 50).astype("f8"), bigtiff=True, **grey)
    with tifffile.TiffWriter(FOLDER / "uint32-thumbnail.tif") as file:
        file.write(ramp[0, :2, :2].astype("u1"), subfiletype=1)
        file.write(ramp.astype("u4"), **grey)
    with tifffile.TiffWriter(FOLDER / "uneven.tif") as file:
        file.write(ramp[0].astype("u1"))
        file.write(ramp[1, :4].astype("u1"))
    tifffile.imwrite(FOLDER / "colour.tif", ramp.astype("u1").transpose(1, 2, 0), photometric="rgb")


def write_model(scratch: Path) -> None:
    """A small model for slightly noisy frames, a recording, and the flux that PyTorch finds for it."""
    model, recording = FOLDER / "version-1.safetensors", FOLDER / "recording.tif"
    if not model.exists():
        frames = ["--rows", 20, "--columns", 24, "--noise", 0.002]
        yoke("heat", "generate", scratch, "--simulations", 60, "--cores", 1, *frames)
        yoke("heat", "train", scratch, "-o", scratch / "m.safetensors", "--width", 2, "--cores", 1)
        shutil.copy(scratch / "m.safetensors", model)
        shutil.copy(scratch / "m.checkpoint.safetensors", FOLDER / "version-1.checkpoint.safetensors")
        shutil.copy(scratch / "conditions.json", FOLDER)
        kelvin = numpy.load(scratch / "recording-temperature.npy")[21:27]
        tifffile.imwrite(recording, kelvin, photometric="minisblack")
    heat = heat_peer.scaling(model)
    triples = torch.from_numpy(tifffile.imread(recording)).unfold(0, 3, 1).permute(0, 3, 1, 2)
    for name, rows, columns in [("pytorch-flux", 20, 24), ("pytorch-odd-flux", 17, 19)]:
        with torch.inference_mode():
            outputs = heat_peer.network(model)(heat_peer.inputs(triples[..., :rows, :columns], heat))
        numpy.save(FOLDER / f"{name}.npy", outputs[:, 0, :rows, :columns].numpy() * heat["flux_scale"])


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    write_ssim()
    write_tiffs()
    with tempfile.TemporaryDirectory() as folder:
        write_model(Path(folder))
