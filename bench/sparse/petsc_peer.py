"""One rank of PETSc. It takes a reordered system and a JSON list of jobs, and prints their reports."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from mpi4py import MPI
from petsc4py import PETSc
from timing import median_seconds

WORLD = MPI.COMM_WORLD


def resident_bytes(key: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith(key))


def forget_peak_memory() -> None:
    Path("/proc/self/clear_refs").write_text("5")


class OwnRows:
    def __init__(self, path: str) -> None:
        system = np.load(path)
        rhs, starts, positions = system["rhs"], system["starts"], system["positions"]
        self.rows, self.block = len(rhs), 3 if positions.size else 1
        nodes = self.rows // self.block
        first, end = (self.block * (nodes * rank // WORLD.size) for rank in (WORLD.rank, WORLD.rank + 1))
        entries = slice(starts[first], starts[end])
        self.csr = (
            starts[first : end + 1] - starts[first],
            system["columns"][entries].copy(),
            system["values"][entries].copy(),
        )
        self.rhs, self.positions = rhs[first:end].copy(), positions.ravel()[first:end].copy()

    def matrix(self, layout: str, symmetric: bool) -> PETSc.Mat:
        sizes = (len(self.rhs), self.rows)
        matrix = PETSc.Mat().createAIJ((sizes, sizes), self.block, csr=self.csr)
        matrix.setOption(PETSc.Mat.Option.SPD, symmetric)
        if layout != "aij":
            matrix = matrix.convert(layout)
        if self.block == 3:
            positions = PETSc.Vec().createWithArray(self.positions, sizes, self.block)
            matrix.setNearNullSpace(PETSc.NullSpace().createRigidBody(positions))
        return matrix


def elapsed_since(start: float) -> float:
    return WORLD.allreduce(time.perf_counter() - start, MPI.MAX)


def solve(matrix: PETSc.Mat, b: PETSc.Vec, x: PETSc.Vec, job: dict[str, Any]) -> dict[str, float]:
    options = PETSc.Options()
    options.clear()
    options.insertString("-ksp_type cg -ksp_norm_type unpreconditioned " + job["options"])
    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setTolerances(rtol=job["rtol"], max_it=20_000)
    solver.setFromOptions()
    WORLD.barrier()
    start = time.perf_counter()
    solver.setUp()
    solver.setUpOnBlocks()
    solving = time.perf_counter()
    solver.solve(b, x)
    report = {"total_seconds": elapsed_since(start), "solve_seconds": elapsed_since(solving)}
    # Multigrid leaves part of its set-up to the first solve.
    if job["work"] in ("gamg", "hypre") and solver.is_converged:
        solving = time.perf_counter()
        solver.solve(b, x)
        report["solve_seconds"] = min(report["solve_seconds"], elapsed_since(solving))
    report |= {"iterations": solver.getIterationNumber(), "converged": solver.is_converged}
    solver.destroy()
    return report


def run(own: OwnRows, job: dict[str, Any]) -> dict[str, float]:
    matrix = own.matrix(job["layout"], job["symmetric"])
    x, b = matrix.createVecs()
    b.array[:] = own.rhs
    if job["work"] == "spmv":
        report = {"seconds": median_seconds(lambda: matrix.mult(b, x), own.rows, WORLD.Barrier)}
    else:
        report = solve(matrix, b, x, job)
    report["peak_bytes"] = WORLD.allreduce(resident_bytes("VmHWM"))
    parts = WORLD.gather(x.array_r)
    if parts:
        np.save(job["output"], np.concatenate(parts))
    matrix.destroy()
    return report


def main() -> None:
    idle_bytes = WORLD.allreduce(resident_bytes("VmRSS"))
    own = OwnRows(sys.argv[1])
    forget_peak_memory()  # each rank has read the whole system
    reports = [run(own, job) | {"idle_bytes": idle_bytes} for job in json.loads(sys.argv[2])]
    if WORLD.rank == 0:
        print(json.dumps(reports))


if __name__ == "__main__":
    main()
