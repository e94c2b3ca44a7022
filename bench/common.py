"""What the benchmarks share: running yoke, seeded models, and their error measure."""

import ctypes
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
YOKE = BUILD / "apps/yoke"
WORK = Path(os.environ.get("YOKE_BENCH_DIR", "."))


def output_of(*command: object, **variables: str) -> str:
    """With YOKE_BENCH_VERBOSE set, it shows the command."""
    words = list(map(str, command))
    if os.environ.get("YOKE_BENCH_VERBOSE"):
        settings = [f"{name}={value}" for name, value in variables.items()]
        print("+", shlex.join(settings + words), file=sys.stderr)
    return subprocess.check_output(words, env=os.environ | variables, text=True)


def yoke(*arguments: object, scheduler: str = "hybrid-alpha", launcher: Sequence[str] = ()) -> dict[str, Any]:
    output = output_of(*launcher, YOKE, *arguments, "--json", STARPU_SCHED=scheduler)
    report: dict[str, Any] = json.loads(output)
    return report


def library() -> ctypes.CDLL:
    return ctypes.CDLL(str(BUILD / ".libs/libyoke.so"))


def mpirun(ranks: int) -> list[str]:
    return ["mpirun", "--oversubscribe", "-n", str(ranks)] if ranks > 1 else []


def peak_resident_bytes(run: Callable[[list[str]], object]) -> int:
    """Of the one process that `run` starts through the launcher that it is given."""
    with tempfile.NamedTemporaryFile() as kibibytes:
        run(["time", "-f", "%M", "-o", kibibytes.name])
        return 1024 * int(Path(kibibytes.name).read_text())


def core_count() -> int:
    return len(yoke("info", "--devices", "cpu")["workers"])


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.split(": ")[1] for line in lines if line.startswith("model name")), "unknown CPU")


@dataclass(frozen=True)
class Case:
    """A model's sizes, and those of a forecast. The defaults are the TBL-Transformer's."""

    features: int = 512
    width: int = 1024
    heads: int = 16
    hidden: int = 4096
    layers: int = 6
    frames: int = 5
    steps: int = 2

    def path(self, suffix: str) -> Path:
        WORK.mkdir(parents=True, exist_ok=True)
        return WORK / ("-".join(map(str, asdict(self).values())) + suffix)

    def model(self) -> Path:
        path = self.path(".safetensors")
        if not path.exists():
            sizes = [
                f"--{key}={value}" for key, value in asdict(self).items() if key not in ("frames", "steps")
            ]
            yoke("model", "-o", path, *sizes)
        return path

    def inputs(self, samples: int) -> np.ndarray:
        return np.random.default_rng(0).standard_normal((samples, self.frames, self.features), np.float32)

    def save(self, inputs: np.ndarray) -> Path:
        path = self.path(f".in-{len(inputs)}.npy")
        np.save(path, inputs)
        return path

    def forecast(
        self, inputs: np.ndarray, *options: object, scheduler: str = "hybrid-alpha"
    ) -> tuple[np.ndarray, dict[str, Any]]:
        report = self.infer(self.save(inputs), *options, scheduler=scheduler)
        return self.outputs(), report

    def infer(
        self, source: Path, *options: object, scheduler: str = "hybrid-alpha", launcher: Sequence[str] = ()
    ) -> dict[str, Any]:
        arguments = [self.model(), source, "-o", self.path(".out.npy"), "--steps", self.steps, *options]
        return yoke("infer", *arguments, scheduler=scheduler, launcher=launcher)

    def outputs(self) -> np.ndarray:
        """Of the latest run."""
        return np.load(self.path(".out.npy"))


def relative_error(actual: np.ndarray, expected: np.ndarray) -> float:
    """In the L2 norm, for the worst sample."""
    if actual.shape != expected.shape:
        raise ValueError(f"the shape is {actual.shape}, not {expected.shape}")
    errors = np.linalg.norm(actual - expected, axis=(1, 2)) / np.linalg.norm(expected, axis=(1, 2))
    return float(errors.max(initial=0))


def require_below(error: float, tolerance: float, what: str) -> None:
    if not error < tolerance:
        raise SystemExit(f"{what} is off by {error:.2e}, and {tolerance:.2g} is allowed")
