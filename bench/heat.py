"""Times `yoke heat train` beside PyTorch on the same cores or GPU, in turns, and checks the answers."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import heat_peer
import numpy as np
import torch
from common import core_count, mpirun, processor, relative_error, require_below
from heat_peer import Setting, Training
from heat_runs import FOLDER, data_set, predict, train
from tables import print_row, print_table
from turns import SPIN_SECONDS, medians

MODES = ["model", "server", "ring", "gradreduce"]
# Rounding grows over an epoch of Adam's steps, so the losses are held less tightly than one prediction.
FLUX_TOLERANCE, LOSS_TOLERANCE = 1e-4, 5e-3
SECOND_FOIL = (
    "--thickness 50e-6 --density 4500 --heat-capacity 520 --conductivity 22 --pixel 40e-6 "
    "--frame-rate 2000 --heating 20000"
)


def check_flux(expected: np.ndarray) -> None:
    """That of Yoke's latest prediction, over all samples at once."""
    pooled = [flux.reshape(1, len(flux), -1) for flux in (np.load(FOLDER / "flux.npy"), expected)]
    require_below(relative_error(*pooled), FLUX_TOLERANCE, "Yoke's flux, beside PyTorch's,")


def check_loss(ours: float, theirs: float, peer: object) -> None:
    require_below(abs(theirs / ours - 1), LOSS_TOLERANCE, f"the first epoch's loss, beside {peer},")


@dataclass(frozen=True)
class Case:
    data: Path
    width: int
    device: str
    epochs: int

    @property
    def start(self) -> Path:
        return FOLDER / "start.safetensors"

    @property
    def trained(self) -> Path:
        return FOLDER / "trained.safetensors"

    def run(self, *options: object, epochs: int, ranks: int = 1, model: Path | None = None) -> dict[str, Any]:
        same = ["--width", self.width, "--rate", heat_peer.RATE, "--schedule", "constant", "--as-given"]
        model = model or FOLDER / "timed.safetensors"
        options = (*same, "--devices", self.device, "--epochs", epochs, *options)
        return train(self.data, model, *options, launcher=mpirun(ranks))

    def rate(self, *options: object, ranks: int = 1) -> float:
        return float(self.run(*options, epochs=self.epochs, ranks=ranks)["samples_per_second"])

    def first_loss(self, ranks: int = 1) -> float:
        """Writes the first weights, trains for an epoch, and checks what the result predicts."""
        self.run(epochs=0, model=self.start)
        loss = self.run(epochs=1, ranks=ranks, model=self.trained)["loss"]
        predict(self.trained, self.data, "--devices", self.device)
        check_flux(heat_peer.prediction(self.trained)(np.load(self.data / "test-temperature.npy")))
        return float(loss)


def best_training(case: Case, loss: float) -> Training:
    graphs = [False, True] if case.device == "cuda" else [False]
    peers = []
    for setting in [Setting(last, graph) for graph in graphs for last in (True, False)]:
        peer = Training(case.data, case.start, case.device, setting)
        try:
            their_loss = peer.warm_up()
        except RuntimeError as error:
            print(f"PyTorch failed with {setting}, which is left out: {error}", file=sys.stderr)
            continue
        check_loss(loss, their_loss, f"PyTorch's ({setting})")
        peers.append((peer.samples_per_second(case.epochs if case.device == "cuda" else 1), peer))
    print("PyTorch:", "; ".join(f"{peer.setting} {rate:.0f}" for rate, peer in peers), file=sys.stderr)
    time.sleep(SPIN_SECONDS)
    return max(peers, key=lambda pair: pair[0])[1]


def peer_rate(peer: Training, epochs: int) -> float:
    rate = peer.samples_per_second(epochs)
    time.sleep(SPIN_SECONDS)
    return rate


def compare_one_process(case: Case, turns: int) -> None:
    best = best_training(case, case.first_loss())
    ours, theirs = medians({"Yoke": case.rate, "peer": lambda: peer_rate(best, case.epochs)}, turns).values()
    print_row(case.width, f"{ours:.0f}", f"{theirs:.0f}", best.setting, f"{ours / theirs:.2f}")
    if case.device == "cuda":
        both = medians({"both": replace(case, device="cpu,cuda").rate}, turns)["both"]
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
    check_loss(loss, their_loss, "DDP's")
    return float(rate)


def compare_ranks(case: Case, turns: int) -> None:
    loss = case.first_loss(ranks=2)
    contenders = {
        "Yoke": lambda: case.rate("--cores", 1, ranks=2),
        "DDP": lambda: distributed_rate(case, 2, loss),
        "one core": lambda: case.rate("--cores", 1),
    }
    ours, theirs, alone = medians(contenders, turns).values()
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
    print_table(title, ["Ranks", *MODES])
    alone: dict[str, float] = {}
    for ranks in [count for count in (1, 2, 4) if count <= cores]:
        cells = []
        for mode in MODES:
            options = ["--devices", "cpu", "--cores", 1, "--epochs", epochs, "--parallel", mode]
            report = train(data, FOLDER / "timed.safetensors", *options, launcher=mpirun(ranks))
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
    print_table("The default training, on held-out simulations", ["Trained on", "Tested on", *headings])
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

    cores = core_count()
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
        print_table(title, ["Width", "Yoke", "PyTorch", "PyTorch's best setting", "× PyTorch"])
        for width in arguments.widths:
            compare_one_process(Case(data, width, device, epochs), turns)
    if "ranks" in chosen:
        title = f"Samples/s on 2 ranks of one core each, median of {turns} turns"
        print_table(title, ["Width", "Yoke", "PyTorch DDP", "× DDP", "Yoke on one core", "× one core"])
        for width in arguments.widths:
            compare_ranks(Case(data, width, "cpu", 3), turns)
    if "table" in chosen:
        paper_table(data_set("default"), 2 if arguments.quick else arguments.table_epochs, cores)
    if "accuracy" in chosen:
        accuracy(device)


if __name__ == "__main__":
    main()
