"""Products and solves on other kinds of matrices, against PETSc, hypre and MKL."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from answers import check_answer
from common import core_count, mpirun
from matrices import System
from peers import (
    CHEBYSHEV_1,
    LEAN,
    SOR,
    Setting,
    best_setting,
    hypre_options,
    mkl_library,
    run_mkl,
    run_petsc,
    trial_reports,
)
from runs import SCHEDULER, Report, median, run_yoke
from turns import in_turns

from survey import systems
from survey.callers import FORTRAN, from_c, from_fortran
from survey.rows import COMMAND, HAS_TWO_CORES, TWO_RANKS, Row, run_group

METHODS = {"cg": ("CG", "cg"), "bicgstab": ("BiCGStab", "bcgs"), "gmres": ("GMRES", "gmres")}  # and PETSc's
# Yoke's preconditioners, and the kinds of setting that each is compared with. PETSc has no FSAI of its own.
PRECONDITIONERS = {
    "none": ("no preconditioner", ["none"]),
    "jacobi": ("Jacobi", ["jacobi"]),
    "fsai": ("FSAI", ["factors"]),
    "ilu": ("ILU", ["factors"]),
    "amg": ("multigrid", ["gamg", "hypre"]),
}
GAMG = [f"{SOR} -pc_gamg_threshold 0.01", f"{CHEBYSHEV_1} -pc_gamg_aggressive_square_graph 0"]
HYPRE = [f"{LEAN} strong_threshold=0.25", f"{LEAN} strong_threshold=0.25 agg_nl=1"]
TOTAL = "total_seconds"
MOST_TRIAL_SECONDS = 20  # GAMG's set-up can take minutes on a power law


@dataclass(frozen=True)
class Task:
    work: str  # as in run_yoke
    method: str = "cg"
    interface: str = COMMAND

    @property
    def ranks(self) -> int:
        return 2 if "2 ranks" in self.interface else 1

    @property
    def keys(self) -> dict[str, str]:
        """In the reports, with the row's title for each."""
        if self.work == "spmv":
            return {"seconds": "SpMV"}
        if self.work == "default":
            return {TOTAL: "Default solver, set-up and solve"}
        title = f"{METHODS[self.method][0]} + {PRECONDITIONERS[self.work][0]}"
        alone = {"solve_seconds": f"{title}, solve"} if self.work == "amg" else {}
        return alone | {TOTAL: f"{title}, set-up and solve"}


def candidates(system: System, task: Task, cores: int) -> list[Setting]:
    """The peers have the same method and kind of preconditioner."""
    if task.work == "spmv":
        layouts = ["aij", "sell", "sbaij"] if system.symmetric else ["aij", "sell"]
        return [Setting("spmv", cores, layout) for layout in layouts]
    factors = "icc" if system.symmetric else "ilu"
    options = {
        "none": ["-pc_type none"],
        "jacobi": ["-pc_type jacobi"],
        "factors": [f"-pc_type bjacobi -sub_pc_type {factors}"],
        "gamg": [f"-pc_type gamg {each}" for each in GAMG],
        "hypre": [hypre_options(each) for each in HYPRE],
    }
    return [
        Setting(kind, cores, layout, f"-ksp_type {METHODS[task.method][1]} {each}")
        for kind in PRECONDITIONERS[task.work][1]
        for each in options[kind]
        for layout in (["aij", "sell"] if kind in ("none", "jacobi") else ["aij"])
    ]


def choose_peers(system: System, tasks: list[Task], cores: int) -> dict[Task, dict[str, list[Setting]]]:
    """For each key of each task. Yoke's default meets all the settings that the other solves meet."""
    chosen: dict[Task, dict[str, list[Setting]]] = {}
    for task in tasks:
        if task.work == "default":
            solves = [keys[TOTAL][0] for other, keys in chosen.items() if other.work in PRECONDITIONERS]
            chosen[task] = {TOTAL: solves}
        else:
            trials = trial_reports(system, cores, candidates(system, task, cores), False, MOST_TRIAL_SECONDS)
            chosen[task] = {key: [best_setting(trials, key)] for key in task.keys}
    return chosen


def run_task(system: System, task: Task) -> Report:
    if task.interface.startswith(COMMAND):
        return run_yoke(system, task.work, method=task.method, launcher=mpirun(task.ranks))
    if task.interface.startswith("C"):
        files = [system.file(".mtx"), system.file("-rhs.npy")]
        answer, report = from_c("solve", files, ranks=task.ranks, scheduler=SCHEDULER)
    else:
        matrix = system.matrix
        indices = [(each + 1).astype(np.int32) for each in (matrix.indptr, matrix.indices)]
        arrays = [*indices, matrix.data, system.rhs]
        answer, report = from_fortran("solve", [system.rows, matrix.nnz], arrays, scheduler=SCHEDULER)
    check_answer(system, task.work, answer, task.interface)
    return report


def peer_name(setting: Setting, reports: list[Report]) -> str:
    if setting.work == "spmv":
        return f"PETSc, {setting.layout}"
    words = setting.options.split()
    kind = words[-1] if setting.work == "factors" else setting.work
    return f"PETSc, {words[1]} + {kind} ({median(reports, 'iterations'):.0f})"


def peer_times(turns: list[dict[Setting, Report]], settings: list[Setting], key: str) -> dict[str, float]:
    seconds = {}
    for setting in settings:
        reports = [turn[setting] for turn in turns]
        if not all(report.get("converged", True) for report in reports):
            raise SystemExit(f"PETSc ({setting}) no longer converges")
        seconds[peer_name(setting, reports)] = median(reports, key)
    return seconds


def compare(system: System, tasks: list[Task], turns: int) -> Iterator[Row]:
    cores = core_count()
    chosen = choose_peers(system, tasks, cores)
    settings = [setting for keys in chosen.values() for each in keys.values() for setting in each]
    contenders: dict[object, Callable[[], Any]] = {task: partial(run_task, system, task) for task in tasks}
    contenders["PETSc"] = partial(run_petsc, system, settings)
    if library := mkl_library():
        contenders["MKL"] = partial(run_mkl, system, library, cores)
    reports = in_turns(contenders, turns)
    for task in tasks:
        last = reports[Task(task.work, task.method)][-1] | reports[task][-1]  # the callers report less
        for key, title in task.keys.items():
            others = peer_times(reports["PETSc"], chosen[task][key], key)
            if task.work != "spmv":
                choice = f"{last['method']} + {last['preconditioner']}, " * (task.work == "default")
                title += f" ({choice}{last['iterations']})"
            elif library:
                others["MKL"] = median(reports["MKL"], key)
            seconds, work = median(reports[task], key), systems.work_of(system, last, set_up=key == TOTAL)
            yield Row(title, systems.described(system), task.interface, seconds, others, work)


def tasks_of(works: str, methods: str = "cg", all_interfaces: bool = False) -> list[Task]:
    solves = [Task(work, method) for method in methods.split() for work in works.split()]
    callers = ["C", "C, 2 ranks", *["Fortran"] * FORTRAN.exists()] * all_interfaces
    defaults = [Task("default", interface=name) for name in [COMMAND, TWO_RANKS, *callers]]
    tasks = [Task("spmv"), Task("spmv", interface=TWO_RANKS), *solves, *defaults]
    return [task for task in tasks if task.ranks == 1 or HAS_TWO_CORES]


if __name__ == "__main__":
    cases = {
        "long rows": (systems.LONG_ROWS, tasks_of("jacobi fsai ilu amg")),
        "power law": (systems.POWER_LAW, tasks_of("jacobi fsai amg")),
        "2D": (systems.PLANE, tasks_of("fsai amg", all_interfaces=True)),
        "small 2D": (systems.SMALL_PLANE, tasks_of("jacobi ilu amg", all_interfaces=True)),
        "anisotropic": (systems.ANISOTROPIC, tasks_of("ilu amg")),
        "convection": (systems.CONVECTION, tasks_of("none jacobi ilu amg", "bicgstab gmres", True)),
        "small convection": (systems.SMALL_CONVECTION, tasks_of("jacobi ilu", "bicgstab gmres")),
    }
    run_group({name: partial(compare, *case) for name, case in cases.items()})
