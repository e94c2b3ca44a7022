"""Runs `yoke spmv` and `yoke solve` on a system in its generator's order, and checks their answers."""

import os
import statistics
import tempfile
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from answers import RTOL, check_answer
from common import yoke
from matrices import System

Report = dict[str, Any]
Key = TypeVar("Key", bound=Hashable)
SCHEDULER = os.environ.get("STARPU_SCHED", "hybrid-tabu")


def mpirun(ranks: int) -> list[str]:
    return ["mpirun", "--oversubscribe", "-n", str(ranks)] if ranks > 1 else []


def run_yoke(
    system: System, work: str, *options: object, launcher: Sequence[str] = (), devices: str = "cpu"
) -> Report:
    """`work` is spmv, or CG's preconditioner."""
    matrix, rhs = system.file(".mtx"), system.file("-rhs.npy")
    command: list[object] = [
        "solve",
        matrix,
        "--rhs",
        rhs,
        "--method",
        "cg",
        "--precond",
        work,
        "--rtol",
        RTOL,
    ]
    if work == "spmv":
        command = ["spmv", matrix, rhs, "--repeat", min(2000, max(200, 200_000_000 // system.rows))]
    with tempfile.TemporaryDirectory() as folder:
        output = f"{folder}/answer.npy"
        command += ["-o", output, "--devices", devices, *options]
        report = yoke(*command, scheduler=SCHEDULER, launcher=launcher)
        check_answer(system, work, np.load(output).ravel(), "Yoke")
    if work != "spmv":
        report["total_seconds"] = report["setup_seconds"] + report["solve_seconds"]
    return report


def in_turns(contenders: Mapping[Key, Callable[[], Report]], turns: int) -> dict[Key, list[Report]]:
    reports: dict[Key, list[Report]] = {name: [] for name in contenders}
    for _ in range(turns):
        for name, run in contenders.items():
            reports[name].append(run())
    return reports


def median(reports: Sequence[Report], key: str) -> float:
    return float(statistics.median(report[key] for report in reports))


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 0.9995 else (1e3, "ms") if seconds >= 0.9995e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def print_table(title: str, heads: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(f"\n## {title}\n\n|", " | ".join(heads), "|\n|---" + "|--:" * (len(heads) - 1) + "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
