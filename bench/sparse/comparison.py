"""Yoke beside the best of its peers on one system: products, solves and memory."""

from collections import defaultdict
from dataclasses import dataclass

from common import mpirun, peak_resident_bytes
from matrices import SYSTEMS, System
from peers import Setting, best_setting, candidates, mkl_library, run_mkl, run_petsc, trial_reports
from runs import Report, median, run_yoke
from tables import duration, print_table


@dataclass(frozen=True)
class Row:
    title: str
    key: str  # in the reports
    ours: str
    theirs: tuple[str, ...]


ROWS = [
    Row("SpMV", "seconds", "spmv", ("spmv",)),
    Row("CG + Jacobi, solve", "solve_seconds", "jacobi", ("jacobi",)),
    Row("CG + multigrid, solve", "solve_seconds", "amg", ("gamg", "hypre")),
    Row("CG + multigrid, set-up and solve", "total_seconds", "amg", ("gamg", "hypre")),
]
PEER_COLUMNS = {"spmv": "PETSc", "jacobi": "PETSc", "gamg": "PETSc", "hypre": "hypre"}
PEERS = ["PETSc", "hypre", "MKL"]
MEMORY_NEEDS_ROWS = 50_000  # below this, the processes' own memory hides the solver's

# A row's title, then the column's, then one report for each turn.
Results = dict[str, dict[str, list[Report]]]
Chosen = dict[tuple[Row, str], Setting]


def yoke_column(ranks: int) -> str:
    return "Yoke" if ranks == 1 else f"Yoke, {ranks} ranks"


def take_turn(system: System, cores: int, rows: list[Row], chosen: Chosen, results: Results) -> None:
    theirs = run_petsc(system, list(chosen.values()))
    for (row, column), setting in chosen.items():
        if not theirs[setting].get("converged", True):
            raise SystemExit(f"PETSc ({setting}) no longer converges: use --retune")
        results[row.title][column].append(theirs[setting])
    if ROWS[0] in rows and (library := mkl_library()):
        results[ROWS[0].title]["MKL"].append(run_mkl(system, library, cores))
    for ranks in sorted({1, cores}):
        works = dict.fromkeys(row.ours for row in rows)
        ours = {work: run_yoke(system, work, launcher=mpirun(ranks)) for work in works}
        for row in rows:
            results[row.title][yoke_column(ranks)].append(ours[row.ours])


def cell(reports: list[Report], key: str) -> str:
    if not reports:
        return ""
    iterations = f" ({median(reports, 'iterations'):.0f})" if "iterations" in reports[0] else ""
    return duration(median(reports, key)) + iterations


def yoke_peak_bytes(system: System) -> int:
    return peak_resident_bytes(lambda launcher: run_yoke(system, "amg", launcher=launcher))


def print_memory(system: System, chosen: Chosen) -> None:
    """Each figure includes the caller's own copy of the matrix, and leaves out an idle process's memory."""
    peaks = {"Yoke": float(yoke_peak_bytes(system) - yoke_peak_bytes(SYSTEMS["small"]))}
    for column in "PETSc", "hypre":
        setting = chosen[ROWS[-1], column]
        report = run_petsc(system, [setting])[setting]
        peaks[column] = report["peak_bytes"] - report["idle_bytes"]
    figures = ", ".join(f"{name} {peak / system.rows:.0f}" for name, peak in peaks.items())
    print(f"\nPeak memory with multigrid, in bytes a row, with the input arrays: {figures}.")


def compare(system: System, cores: int, works: list[str], turns: int, retune: bool) -> None:
    rows = [row for row in ROWS if row.ours in works]
    settings = candidates(system, cores)
    trials = {
        work: trial_reports(system, cores, [setting for setting in settings if setting.work == work], retune)
        for work in dict.fromkeys(work for row in rows for work in row.theirs)
    }
    chosen = {
        (row, PEER_COLUMNS[work]): best_setting(trials[work], row.key) for row in rows for work in row.theirs
    }
    results: Results = defaultdict(lambda: defaultdict(list))
    for _ in range(turns):
        take_turn(system, cores, rows, chosen, results)

    ours = [yoke_column(ranks) for ranks in sorted({1, cores})]
    table = []
    for row in rows:
        reports = results[row.title]
        seconds = {column: median(each, row.key) for column, each in reports.items()}
        best = min(seconds[column] for column in ("PETSc", "hypre") if column in seconds)
        ratios = " / ".join(f"{best / seconds[column]:.2f}" for column in ours)
        over_mkl = " / ".join(
            f"{seconds['MKL'] / seconds[column]:.2f}" for column in ours if "MKL" in seconds
        )
        table.append([row.title, *(cell(reports[name], row.key) for name in ours + PEERS), ratios, over_mkl])
    title = f"{system.title}: {system.rows:,} rows, {system.matrix.nnz:,} entries"
    print_table(title, ["Time (iterations)", *ours, *PEERS, "× the best of PETSc and hypre", "× MKL"], table)
    if "amg" in works and system.rows >= MEMORY_NEEDS_ROWS:
        print_memory(system, chosen)
    print("\nThe peers' best settings:")
    for (row, column), setting in chosen.items():
        print(f"- {row.title}, {column}: `{setting}`")
