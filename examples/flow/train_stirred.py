#!/usr/bin/env python3
"""Trains the model of stirred.ini on other runs of that case, in a few minutes on one core.

It needs `yoke` on the PATH, PyTorch 2.9 or later, NumPy and safetensors.
"""

import argparse
import configparser
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.optim.lr_scheduler import OneCycleLR

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
sys.path.append(str(ROOT / "bench"))
import tbl_transformer  # noqa: E402

CUBE, WIDTH, HEADS, BATCH = 4, 64, 4, 128


def read_case() -> configparser.ConfigParser:
    case = configparser.ConfigParser()
    case.read(HERE / "stirred.ini")
    return case


def simulate(folder: Path, seed: int) -> Tensor:
    """Solves the case with a lid and vortices of its own, and gives [time, component, z, y, x]."""
    case, uniform = read_case(), random.Random(seed).uniform
    lid = [f"{uniform(0.6, 1)} * sin({uniform(0.15, 0.45)}*t + {uniform(0, 6.3)})" for _ in "xz"]
    vortices = [f"{uniform(0, 0.3)} * sin({uniform(3, 7)}*{axis} + {uniform(0, 6.3)})" for axis in "yzx"]
    case["boundary top"]["velocity"] = f"{lid[0]}, 0, {lid[1]}"
    case["initial"]["velocity"] = ", ".join(vortices)
    case["output"] = {"directory": f"run-{seed}", "snapshot_steps": case["forecast"]["interval"]}
    case.remove_section("forecast")
    with open(folder / "case.ini", "w") as file:
        case.write(file)
    subprocess.run(["yoke", "flow", folder / "case.ini", "--cores", "1"], check=True)
    snapshots = sorted((folder / f"run-{seed}/snapshots").glob("*.npy"))
    return torch.from_numpy(np.stack([np.load(path) for path in snapshots[3:]]))  # without the sudden start


def cut(fields: Tensor) -> Tensor:
    """To [sample, time, z, y, x], as the coupler cuts a box that is a whole number of cubes."""
    cubes = fields.unfold(2, CUBE, CUBE).unfold(3, CUBE, CUBE).unfold(4, CUBE, CUBE)
    return cubes.flatten(1, 4).transpose(0, 1)


def draw(cubes: Tensor, count: int, frames: int) -> Tensor:
    """Consecutive frames of random cubes. The case has the symmetries of its lid, so all of them are used."""
    times = torch.randint(cubes.shape[1] - frames + 1, (count, 1)) + torch.arange(frames)
    batch = cubes[torch.randint(len(cubes), (count, 1)), times]
    batch = batch.flip([axis for axis in (2, 4) if random.random() < 0.5])
    return (batch.transpose(2, 4) if random.random() < 0.5 else batch).flatten(2)


def train(forecast: tbl_transformer.Forecast, cubes: Tensor, held_out: Tensor, steps: int) -> None:
    frames = held_out.shape[1] - forecast.steps
    positions = forecast.model.positional_enc_layer.pe.requires_grad_()
    matrices, vectors = ([p for p in forecast.parameters() if p.dim() == axes] for axes in (2, 1))
    optimisers = [
        torch.optim.Muon(matrices, weight_decay=0, adjust_lr_fn="match_rms_adamw"),  # Adam learns less here
        torch.optim.Adam([*vectors, positions], betas=(0.9, 0.99)),
    ]
    schedules = [OneCycleLR(each, 4e-3, steps, pct_start=0.05, cycle_momentum=False) for each in optimisers]
    for step in range(1, steps + 1):
        batch = draw(cubes, BATCH, frames + forecast.steps)
        loss = (forecast(batch[:, :frames]) - batch[:, frames:]).norm(dim=2).mean()
        loss.backward()
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        if step % 1000 == 0 or step == steps:
            with torch.no_grad():
                past, truth = held_out[:, :frames], held_out[:, -1]
                model, kept = ((x[:, -1] - truth).norm() / truth.norm() for x in (forecast(past), past))
            print(f"step {step}: error {model:.1%} on a held-out run; keeping the last frame: {kept:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the runs")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL.safetensors")
    parser.add_argument("--runs", type=int, default=10, help="to train on; one more is held out")
    parser.add_argument("--steps", type=int, default=12000, help="of the optimiser")
    arguments = parser.parse_args()
    work, settings = arguments.work, read_case()["forecast"]
    frames, ahead = int(settings["frames"]), int(settings["forecast_frames"])
    work.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    random.seed(0)

    runs = [cut(simulate(work, seed)) for seed in range(arguments.runs + 1)]
    held_out = draw(runs.pop(), 10000, frames + ahead)
    sizes = f"--features {CUBE**3} --width {WIDTH} --hidden {WIDTH} --heads {HEADS} --positions {frames}"
    untrained = work / "untrained.safetensors"
    subprocess.run(["yoke", "model", "-o", untrained, "--layers", "1", *sizes.split()], check=True)
    forecast = tbl_transformer.Forecast(tbl_transformer.load(untrained), ahead, encode_once=True)
    train(forecast, torch.cat(runs), held_out, arguments.steps)

    # Rounding to half the size is far within the model's error.
    torch.save(forecast.model.half().state_dict(), work / "trained.pt")
    export = [sys.executable, ROOT / "scripts/yoke_export.py", work / "trained.pt", "-o", arguments.output]
    subprocess.run([*export, "--heads", str(HEADS), "--defaults"], check=True)


if __name__ == "__main__":
    main()
