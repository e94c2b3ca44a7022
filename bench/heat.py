"""Times `yoke heat train` beside PyTorch on the same cores or GPU, in turns, and checks the answers."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import heat_peer
import numpy as np
import torch
from common import WORK, processor, relative_error, yoke
from heat_peer import Setting, Training

FOLDER = WORK.resolve() / "heat"
MODES = ["model", "server", "ring", "gradreduce"]
# Rounding grows over an epoch of Adam's steps, so the losses are held less tightly than one prediction.
FLUX_TOLERANCE, LOSS_TOLERANCE = 1e-4, 5e-3
SECOND_FOIL = (
    "--thickness 50e-6 --density 4500 --heat-capacity 520 --conductivity 22 --pixel 40e-6 "
    "--frame-rate 2000 --heating 20000"
)


def data_set(name: str, *options: object) -> Path:
    path = FOLDER / name
    if not (path / "recording-flux.npy").exists():
        yoke("heat", "generate", path, "--devices", "cpu", *options, scheduler="hybrid-tabu")
    return path


def train(data: Path, model: Path, *options: object, ranks: int = 1) -> dict[str, Any]:
    launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
    arguments = ["heat", "train", data, "-o", model, "--restart", *options]
    return yoke(*arguments, scheduler="hybrid-fuse", launcher=launcher)


def predict(model: Path, data: Path, *options: object) -> dict[str, Any]:
    frames, truth = data / "test-temperature.npy", data / "test-flux.npy"
    return yoke("heat", "predict", model, frames, "-o", FOLDER / "flux.npy", "--truth", truth, *options)


def check(what: str, error: float, tolerance: float) -> None:
    if not error < tolerance:
        raise SystemExit(f"Yoke and PyTorch differ by {error:.1e} in {what}")


@dataclass(frozen=True)
class Case:
    data: Path
    width: int
    device: str
    epochs: int

    @property
    def start(self) -> Path:
        return FOLDER / "start.safetensors"

    def run(self, *options: object, epochs: int, ranks: int = 1, model: Path | None = None) -> dict[str, Any]:
        same = ["--width", self.width, "--rate", heat_peer.RATE, "--schedule", "constant", "--as-given"]
        model = model or FOLDER / "timed.safetensors"
        return train(
            self.data, model, *same, "--devices", self.device, "--epochs", epochs, *options, ranks=ranks
        )

    def rate(self, *options: object, ranks: int = 1) -> float:
        return float(self.run(*options, epochs=self.epochs, ranks=ranks)["samples_per_second"])

    def first_loss(self, ranks: int = 1) -> float:
        """Writes the first weights, trains for an epoch, and checks what the result predicts."""
        self.run(epochs=0, model=self.start)
        model = FOLDER / "trained.safetensors"
        loss = self.run(epochs=1, ranks=ranks, model=model)["loss"]
        predict(model, self.data, "--devices", self.device)
        heat = heat_peer.scaling(model)
        inputs = heat_peer.inputs(torch.from_numpy(np.load(self.data / "test-temperature.npy")), heat)
        with torch.inference_mode():
            expected = heat_peer.network(model)(inputs).numpy() * heat["flux_scale"]
        pooled = [flux.reshape(1, len(flux), -1) for flux in (np.load(FOLDER / "flux.npy"), expected)]
        check("the predicted flux", relative_error(*pooled), FLUX_TOLERANCE)
        return float(loss)


def in_turns(turns: int, runners: list[Callable[[], float]]) -> list[float]:
    results: list[list[float]] = [[] for _ in runners]
    for _ in range(turns):
        for result, runner in zip(results, runners, strict=True):
            result.append(runner())
            time.sleep(0.3)  # PyTorch's threads spin for a while
    return [statistics.median(result) for result in results]


def print_table(title: str, *headings: str) -> None:
    print(f"\n{title}\n\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|", flush=True)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def compare_one_process(case: Case, turns: int) -> None:
    loss = case.first_loss()
    graphs = [False, True] if case.device == "cuda" else [False]
    peers = []
    for setting in [Setting(last, graph) for graph in graphs for last in (True, False)]:
        peer = Training(case.data, case.start, case.device, setting)
        try:
            their_loss = peer.warm_up()
        except RuntimeError as error:
            print(f"PyTorch failed with {setting}, which is left out: {error}", file=sys.stderr)
            continue
        check(f"the first epoch's loss ({setting})", abs(their_loss / loss - 1), LOSS_TOLERANCE)
        peers.append((peer.samples_per_second(case.epochs if case.device == "cuda" else 1), peer))
    print("PyTorch:", "; ".join(f"{peer.setting} {rate:.0f}" for rate, peer in peers), file=sys.stderr)
    best = max(peers, key=lambda pair: pair[0])[1]
    ours, theirs = in_turns(turns, [case.rate, lambda: best.samples_per_second(case.epochs)])
    print_row(case.width, f"{ours:.0f}", f"{theirs:.0f}", best.setting, f"{ours / theirs:.2f}")
    if case.device == "cuda":
        both = in_turns(turns, [replace(case, device="cpu,cuda").rate])[0]
        print_row(f"{case.width}, CPUs + GPU", f"{both:.0f}", "", "", f"{both / theirs:.2f}")


def distributed_rate(case: Case, ranks: int, loss: float) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, heat_peer.__file__, case.data, case.start, case.epochs, f"{folder}/store"]
        shared = {**os.environ, "WORLD_SIZE": str(ranks), "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
        processes = [
            subprocess.Popen(
                list(map(str, command)), env={**shared, "RANK": str(rank)}, stdout=subprocess.PIPE
            )
            for rank in range(ranks)
        ]
        their_loss, rate = json.loads([process.communicate()[0] for process in processes][0])
    check("the first epoch's loss on several ranks", abs(their_loss / loss - 1), LOSS_TOLERANCE)
    return float(rate)


def compare_ranks(case: Case, turns: int) -> None:
    loss = case.first_loss(ranks=2)
    ours, theirs, alone = in_turns(
        turns,
        [
            lambda: case.rate("--cores", 1, ranks=2),
            lambda: distributed_rate(case, 2, loss),
            lambda: case.rate("--cores", 1),
        ],
    )
    print_row(
        case.width,
        f"{ours:.0f}",
        f"{theirs:.0f}",
        f"{ours / theirs:.2f}",
        f"{alone:.0f}",
        f"{ours / alone:.2f}",
    )


def paper_table(data: Path, epochs: int, cores: int) -> None:
    title = (
        f"The paper's Table IV on real ranks of one core each: SSIM, seconds for {epochs} epochs, speed-up"
    )
    print_table(title, "Ranks", *MODES)
    alone: dict[str, float] = {}
    for ranks in [count for count in (1, 2, 4) if count <= cores]:
        cells = []
        for mode in MODES:
            options = ["--devices", "cpu", "--cores", 1, "--epochs", epochs, "--parallel", mode]
            report = train(data, FOLDER / "timed.safetensors", *options, ranks=ranks)
            seconds = report["seconds"]
            cells.append(
                f"{report['ssim']:.4f}, {seconds:.1f} s, {alone.setdefault(mode, seconds) / seconds:.2f}×"
            )
        print_row(ranks, *cells)


def cropped(data: Path) -> Path:
    """An odd-sized part of the test frames, whose edges cut through the bubbles."""
    path = FOLDER / "cropped"
    path.mkdir(exist_ok=True)
    for name in ("test-temperature.npy", "test-flux.npy"):
        np.save(path / name, np.load(data / name)[..., 30:81, 45:])
    return path


def print_scores(trained_on: str, tested_on: str, report: dict[str, Any], seconds: str = "") -> None:
    network = [f"{report[key]:.4f}" for key in ("ssim", "relative_error", "power_error")]
    formula = [f"{report['baselines']['formula'][key]:.3f}" for key in ("ssim", "relative_error")]
    print_row(trained_on, tested_on, *network, *formula, seconds)


def accuracy(device: str) -> None:
    headings = ["SSIM", "Relative error", "Power error", "Formula's SSIM", "Formula's error", "Training"]
    print_table("The default training, on held-out simulations", "Trained on", "Tested on", *headings)
    sets = {
        "rings": data_set("default"),
        "rings, 25 mK noise": data_set("noisy", "--noise", 0.025),
        "rings, 50 µm titanium": data_set("titanium", *SECOND_FOIL.split()),
        "mixed patterns": data_set("mixed", "--pattern", "mixed"),
    }
    for name, data in sets.items():
        model = FOLDER / f"{data.name}.safetensors"
        report = train(data, model, "--devices", device)
        print_scores(name, "the same", report, f"{report['seconds']:.0f} s")
        print_scores(name, "the same, cropped to 51 × 55", predict(model, cropped(data), "--devices", device))
        for pattern in ["bubbles", "discs", "spots", "stripes"] if data.name in ("default", "mixed") else []:
            other = data_set(pattern, "--pattern", pattern, "--seed", 1, "--simulations", 50)
            print_scores(name, pattern, predict(model, other, "--devices", device, "--extrapolate"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run heat", description=__doc__)
    parts = ["speed", "ranks", "table", "accuracy"]
    parser.add_argument(
        "parts", nargs="*", help=f"any of {', '.join(parts)}; default: the first three, or on a GPU speed"
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--widths", type=int, nargs="+", default=[8, 32])
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--table-epochs", type=int, default=20)
    parser.add_argument("--quick", action="store_true", help="one turn, and 2 epochs for the table")
    arguments = parser.parse_args()
    device, turns = arguments.device, 1 if arguments.quick else arguments.turns
    chosen = arguments.parts or (parts[:3] if device == "cpu" else parts[:1])
    if set(chosen) - set(parts):
        parser.error(f"the parts are {', '.join(parts)}")

    cores = len(yoke("info", "--devices", "cpu")["workers"])
    torch.set_num_threads(int(os.environ.get("PEER_THREADS", cores)))
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    machine = torch.cuda.get_device_name() if device == "cuda" else f"{processor()}, {cores} cores"
    print(f"HEInex, 100 × 100 frames, batch 32, Adam, fp32\n{machine}; PyTorch {torch.__version__}")

    # Ten full batches an epoch. Each side's rate is that of its median epoch.
    data = data_set("timing", "--simulations", 40)
    epochs = 31 if device == "cuda" else 3
    if "speed" in chosen:
        title = f"Samples/s in one process, median of {turns} turns"
        print_table(title, "Width", "Yoke", "PyTorch", "PyTorch's best setting", "× PyTorch")
        for width in arguments.widths:
            compare_one_process(Case(data, width, device, epochs), turns)
    if "ranks" in chosen:
        title = f"Samples/s on 2 ranks of one core each, median of {turns} turns"
        print_table(title, "Width", "Yoke", "PyTorch DDP", "× DDP", "Yoke on one core", "× one core")
        for width in arguments.widths:
            compare_ranks(Case(data, width, "cpu", 3), turns)
    if "table" in chosen:
        paper_table(data_set("default"), 2 if arguments.quick else arguments.table_epochs, cores)
    if "accuracy" in chosen:
        accuracy(device)


if __name__ == "__main__":
    main()
