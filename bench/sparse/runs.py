"""Runs `yoke spmv` and `yoke solve` on a system in its generator's order, and checks their answers."""

import os
import statistics
import tempfile
from collections.abc import Sequence
from typing import Any

import numpy as np
from answers import RTOL, check_answer
from common import yoke
from matrices import System

Report = dict[str, Any]
SCHEDULER = os.environ.get("STARPU_SCHED", "hybrid-tabu")


def run_yoke(
    system: System,
    work: str,
    *options: object,
    method: str = "cg",
    launcher: Sequence[str] = (),
    devices: str = "cpu",
) -> Report:
    """`work` is spmv, the method's preconditioner, or default to leave both to Yoke."""
    matrix, rhs = system.file(".mtx"), system.file("-rhs.npy")
    choice = [] if work == "default" else ["--method", method, "--precond", work]
    command: list[object] = ["solve", matrix, "--rhs", rhs, *choice, "--rtol", RTOL]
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


def median(reports: Sequence[Report], key: str) -> float:
    return float(statistics.median(report[key] for report in reports))
