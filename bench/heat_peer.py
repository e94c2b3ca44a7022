"""HEInex in PyTorch, trained on what Yoke is fed. As a program, it is one rank of DistributedDataParallel."""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

BATCH, RATE = 32, 1e-3
PIXELS_AT_ONCE = 1 << 16  # in a prediction, so that its arrays stay in the cache


def network(model: Path) -> nn.Module:
    weights = load_file(model)
    w = len(weights["0.bias"])
    layers = [
        nn.Conv2d(3, w, 3, 1, 1),
        nn.Conv2d(w, 2 * w, 4, 2, 1),
        nn.Conv2d(2 * w, 4 * w, 4, 2, 1),
        nn.Conv2d(4 * w, 4 * w, 3, 1, 1),
        nn.ConvTranspose2d(4 * w, 2 * w, 4, 2, 1),
        nn.ConvTranspose2d(2 * w, w, 4, 2, 1),
    ]
    hidden = [module for layer in layers for module in (layer, nn.LeakyReLU(0.1, inplace=True))]
    net = nn.Sequential(*hidden, nn.Conv2d(w, 1, 3, 1, 1))
    net.load_state_dict(weights)
    return net


def scaling(model: Path) -> dict[str, Any]:
    with safe_open(model, "pt") as file:
        heat: dict[str, Any] = json.loads(file.metadata()["heat"])
    return heat


def less_blur(frames: torch.Tensor, passes: int) -> torch.Tensor:
    blur = frames
    for axis in [2, 1] * passes:
        curve = blur.diff(2, axis)
        first, last = curve.narrow(axis, 0, 1) / passes, curve.narrow(axis, -1, 1) / passes
        blur = blur + torch.cat([first, curve, last], axis) / 4
    return frames - blur


def inputs(triples: torch.Tensor, heat: dict[str, Any]) -> torch.Tensor:
    """As docs/heat.md gives it."""
    t0, t1, t2 = triples.double().unbind(1)
    detail = less_blur(t2, heat["blur_passes"])
    features = [
        detail,
        less_blur(detail, heat["blur_passes"]),
        t2 - t1,
        t2 - 2 * t1 + t0,
        torch.ones_like(t2),
    ]
    mix = torch.tensor(heat["mix"], dtype=torch.float64)
    return mirrored_out(torch.einsum("cf,fnyx->ncyx", mix, torch.stack(features)).float())


def mirrored_out(x: torch.Tensor) -> torch.Tensor:
    """To multiples of four."""
    for axis in (2, 3):
        x = torch.cat([x, x.flip(axis).narrow(axis, 0, -x.size(axis) % 4)], axis)
    return x


def prediction(model: Path, channels_last: bool = True) -> Callable[[np.ndarray], np.ndarray]:
    """From triples of frames to the flux."""
    layout = torch.channels_last if channels_last else torch.contiguous_format
    heat, net = scaling(model), network(model).to(memory_format=layout)

    def run(triples: np.ndarray) -> np.ndarray:
        pieces = torch.from_numpy(triples).split(max(1, PIXELS_AT_ONCE // triples[0, 0].size))
        with torch.inference_mode():
            flux = torch.cat([net(inputs(piece, heat).contiguous(memory_format=layout)) for piece in pieces])
        return flux[:, 0, : triples.shape[2], : triples.shape[3]].numpy() * heat["flux_scale"]

    return run


@dataclass(frozen=True)
class Setting:
    channels_last: bool = True
    graph: bool = False  # replay each step as a CUDA graph

    def __str__(self) -> str:
        return ("channels-last" if self.channels_last else "channels-first") + ", CUDA graph" * self.graph


class Training:
    """Starts from the model's weights, with the samples resident on the device and in their own order."""

    def __init__(self, folder: Path, model: Path, device: str, setting: Setting) -> None:
        self.device, self.setting = device, setting
        layout = torch.channels_last if setting.channels_last else torch.contiguous_format
        heat = scaling(model)
        triples = torch.from_numpy(np.load(folder / "train-temperature.npy"))
        x = torch.cat([inputs(piece, heat) for piece in triples.split(BATCH)])
        y = mirrored_out(torch.from_numpy(np.load(folder / "train-flux.npy"))[:, None] / heat["flux_scale"])
        self.samples = len(x)
        self.net = network(model).to(device, memory_format=layout)
        rank, ranks = 0, 1
        if torch.distributed.is_initialized():
            rank, ranks = torch.distributed.get_rank(), torch.distributed.get_world_size()
            self.net = nn.parallel.DistributedDataParallel(
                self.net, gradient_as_bucket_view=True, static_graph=True
            )
        self.batches = [
            (a[rank::ranks].to(device).contiguous(memory_format=layout), b[rank::ranks].to(device))
            for a, b in zip(x.split(BATCH), y.split(BATCH), strict=True)
        ]
        self.optimiser = torch.optim.Adam(self.net.parameters(), RATE, fused=True, capturable=setting.graph)
        self.squares = torch.zeros((), device=device)
        self.graphs: list[torch.cuda.CUDAGraph] = []

    def step(self, x: torch.Tensor, y: torch.Tensor) -> None:
        self.optimiser.zero_grad()
        loss = functional.mse_loss(self.net(x), y)
        loss.backward()
        self.optimiser.step()
        self.squares += loss.detach() * len(x)

    def epoch(self) -> float:
        """The mean loss, for which it waits."""
        self.squares.zero_()
        for graph in self.graphs:
            graph.replay()
        for x, y in [] if self.graphs else self.batches:
            self.step(x, y)
        if torch.distributed.is_initialized():
            torch.distributed.all_reduce(self.squares)
        return self.squares.item() / self.samples

    def warm_up(self) -> float:
        """Runs the first epoch, in which cuDNN chooses its kernels, and returns its loss."""
        if not self.setting.graph:
            return self.epoch()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda.synchronize()
            loss = self.epoch()
        pool = torch.cuda.graph_pool_handle()
        for x, y in self.batches:
            self.graphs.append(torch.cuda.CUDAGraph())
            with torch.cuda.graph(self.graphs[-1], pool=pool):
                self.step(x, y)
        return loss

    def samples_per_second(self, epochs: int) -> float:
        seconds = []
        for _ in range(epochs):
            start = time.perf_counter()
            self.epoch()
            seconds.append(time.perf_counter() - start)
        return self.samples / statistics.median(seconds)


def run_rank(folder: str, model: str, epochs: str, store: str) -> None:
    rank, ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    os.sched_setaffinity(0, {sorted(os.sched_getaffinity(0))[rank]})
    torch.set_num_threads(1)
    torch.distributed.init_process_group(
        "gloo", init_method=Path(store).as_uri(), rank=rank, world_size=ranks
    )
    training = Training(Path(folder), Path(model), "cpu", Setting())
    print(json.dumps([training.warm_up(), training.samples_per_second(int(epochs))]))
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    run_rank(*sys.argv[1:])
