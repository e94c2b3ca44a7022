"""Runs PETSc, hypre and MKL on the reordered systems, and finds their best settings."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass, replace
from importlib import metadata
from pathlib import Path

import numpy as np
from answers import RTOL, check_answer
from matrices import System

Report = dict[str, float]
HERE = Path(__file__).resolve().parent
ONE_RANK_MAY_WIN_BELOW_ROWS = 50_000

CHEBYSHEV_1 = "-mg_levels_ksp_max_it 1"
SOR = "-mg_levels_ksp_type richardson -mg_levels_ksp_max_it 1 -mg_levels_pc_type sor"
GAMG = [
    "",
    CHEBYSHEV_1,
    SOR,
    f"{CHEBYSHEV_1} -pc_gamg_aggressive_coarsening 0",
    f"{SOR} -pc_gamg_aggressive_coarsening 0",
    f"{CHEBYSHEV_1} -pc_gamg_aggressive_square_graph 0",
    f"{CHEBYSHEV_1} -pc_gamg_threshold 0.01",
    f"{SOR} -pc_gamg_threshold 0.01",
    f"{SOR} -pc_gamg_agg_nsmooths 0",
]
# Forward Gauss-Seidel on the way down and backward on the way up is symmetric, at half the default's work.
ONE_WAY = "relax_type_down=l1-Gauss-Seidel relax_type_up=backward-l1-Gauss-Seidel no_CF=1"
SPARSE_GRIDS = "coarsen_type=HMIS interp_type=ext+i P_max=4"
LEAN = f"{SPARSE_GRIDS} {ONE_WAY}"
HYPRE = [
    f"{LEAN} strong_threshold=0.25",
    f"{LEAN} strong_threshold=0.5",
    f"{LEAN} strong_threshold=0.25 agg_nl=1",
    f"{LEAN} strong_threshold=0.5 agg_nl=1",
    f"{LEAN} strong_threshold=0.25 agg_nl=1 agg_num_paths=2",
    f"{LEAN} strong_threshold=0.25 coarsen_type=PMIS P_max=2",
    f"{SPARSE_GRIDS} strong_threshold=0.25 agg_nl=1",
]
# PETSc tells hypre that a node has three unknowns; this also has it interpolate the rigid rotations.
# Its set-up fails with the l1 smoothers of ONE_WAY.
HYPRE_ELASTICITY = [
    f"{SPARSE_GRIDS} strong_threshold=0.5 nodal_coarsen=4 vec_interp_variant=2 vec_interp_qmax=4"
]


@dataclass(frozen=True)
class Setting:
    work: str  # spmv, or the kind of preconditioner: gamg, hypre, jacobi and so on
    ranks: int
    layout: str = "aij"
    options: str = ""

    def __str__(self) -> str:
        return f"-n {self.ranks} -mat_type {self.layout} {self.options}".strip()


class PeerFailure(Exception):
    pass


def hypre_options(pairs: str) -> str:
    words = (f"-pc_hypre_boomeramg_{pair.replace('=', ' ')}" for pair in pairs.split())
    return " ".join(["-pc_type hypre", *words])


def candidates(system: System, ranks: int) -> list[Setting]:
    layouts, hypre = ["aij", "sell", "sbaij"], HYPRE
    if system.name == "elasticity":
        layouts, hypre = [*layouts, "baij"], HYPRE + HYPRE_ELASTICITY
    return [
        *(Setting("spmv", ranks, layout) for layout in layouts),
        *(Setting("jacobi", ranks, layout, "-pc_type jacobi") for layout in layouts),
        *(Setting("gamg", ranks, options=f"-pc_type gamg {options}") for options in GAMG),
        *(Setting("hypre", ranks, options=hypre_options(pairs)) for pairs in hypre),
    ]


def launch_petsc(system: System, ranks: int, settings: list[Setting], most_seconds: int = 0) -> list[Report]:
    with tempfile.TemporaryDirectory() as folder:
        outputs = [f"{folder}/{index}.npy" for index in range(len(settings))]
        shared = {"rtol": RTOL, "symmetric": system.symmetric}
        jobs = [asdict(s) | shared | {"output": path} for s, path in zip(settings, outputs, strict=True)]
        mpirun = [f"{sys.prefix}/bin/mpirun", "-n", str(ranks), "--bind-to", "core"]
        mpirun += ["--timeout", str(most_seconds)] if most_seconds else []
        peer = [sys.executable, str(HERE / "petsc_peer.py"), str(system.file("-rcm.npz")), json.dumps(jobs)]
        outcome = subprocess.run(
            mpirun + peer, env=os.environ | {"OMP_NUM_THREADS": "1"}, capture_output=True
        )
        if outcome.returncode != 0:
            raise PeerFailure(outcome.stderr.decode())
        reports: list[Report] = json.loads(outcome.stdout)
        for setting, report, path in zip(settings, reports, outputs, strict=True):
            if report.get("converged", True):
                check_answer(system, setting.work, system.from_rcm(np.load(path)), f"PETSc ({setting})")
    return reports


def run_petsc(system: System, settings: list[Setting]) -> dict[Setting, Report]:
    reports: dict[Setting, Report] = {}
    for ranks in sorted({setting.ranks for setting in settings}):
        batch = [setting for setting in dict.fromkeys(settings) if setting.ranks == ranks]
        reports |= zip(batch, launch_petsc(system, ranks, batch), strict=True)
    return reports


def try_setting(system: System, setting: Setting, most_seconds: int) -> Report:
    """In a process of its own, so that a setting that fails cannot spoil the next."""
    try:
        return launch_petsc(system, setting.ranks, [setting], most_seconds)[0]
    except PeerFailure as failure:
        causes = (line for line in str(failure).splitlines() if "error code" in line or "time limit" in line)
        cause = next(causes, failure)
        print(f"  left out, as it fails ({cause}): {setting}", file=sys.stderr)
        return {"converged": False}


def trial_reports(
    system: System, cores: int, settings: list[Setting], retune: bool, most_seconds: int = 0
) -> dict[Setting, Report]:
    """Every setting's report. Each is tried once for a machine's core count and a PETSc version."""
    path = system.file(f"-petsc-{metadata.version('petsc4py')}-on-{cores}.json")
    known = json.loads(path.read_text()) if path.exists() else {}
    if system.rows < ONE_RANK_MAY_WIN_BELOW_ROWS:
        settings = list(dict.fromkeys([*(replace(setting, ranks=1) for setting in settings), *settings]))
    untried = [setting for setting in settings if retune or str(setting) not in known]
    if untried:
        print(f"{system.title}: trying {len(untried)} settings", file=sys.stderr)
    for setting in untried:
        known[str(setting)] = try_setting(system, setting, most_seconds)
        path.write_text(json.dumps(known, indent=1))
    return {setting: known[str(setting)] for setting in settings}


def best_setting(trials: dict[Setting, Report], key: str) -> Setting:
    usable = [setting for setting, report in trials.items() if report.get("converged", True)]
    if not usable:
        raise SystemExit(f"none of these settings works; --retune shows why: {'; '.join(map(str, trials))}")
    return min(usable, key=lambda setting: trials[setting][key])


def mkl_library() -> Path | None:
    """Intel builds it for x86 only."""
    return next(Path(os.environ["YOKE_MKL_DIR"]).glob("lib/libmkl_rt.so*"), None)


def run_mkl(system: System, library: Path, cores: int) -> Report:
    # With OMP_PROC_BIND, NumPy's own OpenMP would bind the process to one core before MKL starts.
    threads = {"MKL_NUM_THREADS": str(cores), "KMP_AFFINITY": "granularity=core,scatter"}
    with tempfile.NamedTemporaryFile(suffix=".npy") as output:
        peer = [sys.executable, HERE / "mkl_peer.py", library, system.file("-rcm.npz"), output.name]
        report: Report = json.loads(subprocess.check_output(list(map(str, peer)), env=os.environ | threads))
        check_answer(system, "spmv", system.from_rcm(np.load(output.name)), "MKL")
    return report
