"""Runs the small programs that call Yoke from C and from Fortran. Each gives its answer and its report."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from common import BUILD, WORK, mpirun, output_of

FOLDER = WORK / "survey"
FORTRAN = BUILD / "bench/survey/fortran_caller"
Outcome = tuple[np.ndarray, dict[str, Any]]


def scratch(name: str) -> Path:
    FOLDER.mkdir(parents=True, exist_ok=True)
    return FOLDER / name


def from_c(task: str, inputs: list[Path], *numbers: int, ranks: int = 1, scheduler: str) -> Outcome:
    answer = scratch("answer.npy")
    command = [*mpirun(ranks), BUILD / "bench/survey/caller", task, *inputs, answer, *numbers]
    report = json.loads(output_of(*command, STARPU_SCHED=scheduler))
    return np.load(answer), report


def from_fortran(
    task: str, sizes: list[int], arrays: list[np.ndarray], *model: Path, scheduler: str
) -> Outcome:
    source, answer = scratch(f"{task}-{'-'.join(map(str, sizes[:4]))}.bin"), scratch("answer.bin")
    source.write_bytes(b"".join(array.tobytes() for array in [np.array(sizes, np.int64), *arrays]))
    report = json.loads(output_of(FORTRAN, task, source, answer, *model, STARPU_SCHED=scheduler))
    return np.fromfile(answer), report
