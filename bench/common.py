"""What the benchmarks share: running yoke, seeded models, and their error measure."""

import json
import os
import subprocess
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

YOKE = Path(__file__).resolve().parent.parent / "build/apps/yoke"
WORK = Path(os.environ.get("YOKE_BENCH_DIR", "."))


def yoke(*arguments: object, scheduler: str = "hybrid-alpha", launcher: Sequence[str] = ()) -> dict[str, Any]:
    command = [*launcher, str(YOKE), *map(str, arguments), "--json"]
    environment = {**os.environ, "STARPU_SCHED": scheduler}
    report: dict[str, Any] = json.loads(subprocess.check_output(command, env=environment))
    return report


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

    def forecast(
        self, inputs: np.ndarray, *options: object, scheduler: str = "hybrid-alpha"
    ) -> tuple[np.ndarray, dict[str, Any]]:
        source, target = self.path(".in.npy"), self.path(".out.npy")
        np.save(source, inputs)
        report = yoke(
            "infer", self.model(), source, "-o", target, "--steps", self.steps, *options, scheduler=scheduler
        )
        return np.load(target), report


def relative_error(actual: np.ndarray, expected: np.ndarray) -> float:
    """In the L2 norm, for the worst sample."""
    if actual.shape != expected.shape:
        raise ValueError(f"the shape is {actual.shape}, not {expected.shape}")
    errors = np.linalg.norm(actual - expected, axis=(1, 2)) / np.linalg.norm(expected, axis=(1, 2))
    return float(errors.max(initial=0))
