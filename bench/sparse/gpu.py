"""Times products and solves on a CUDA GPU beside cuSPARSE and CuPy, which get the matrix in RCM order."""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial

import cupy
import cupyx.scipy.sparse as sparse
import numpy as np
from answers import RTOL, check_answer
from cupy_backends.cuda.libs import cusparse
from cupyx.cusparse import DnVecDescriptor, SpMatDescriptor
from cupyx.scipy.sparse.linalg import LinearOperator, cg
from matrices import System, grid_laplacian, lattice_tetrahedra
from runs import Report, median, run_yoke
from tables import duration, print_table
from turns import in_turns

BURST = 100
DEVICES = ("cuda", "cpu,cuda", "cpu")
CUDA_R_64F = 1
CSR_ALGORITHMS = (2, 3)  # CUSPARSE_SPMV_CSR_ALG1 and _ALG2
SYSTEMS = {
    "tet": lattice_tetrahedra(800_000),
    "grid": System("grid", "7-point grid", grid_laplacian, 4_000_000),
}


def upload(system: System) -> tuple[sparse.csr_matrix, cupy.ndarray]:
    arrays = np.load(system.file("-rcm.npz"))
    values, columns, starts, rhs = (
        cupy.asarray(arrays[key]) for key in ("values", "columns", "starts", "rhs")
    )
    return sparse.csr_matrix((values, columns, starts), shape=(system.rows,) * 2), rhs


def seconds_of(work: Callable[[], object]) -> float:
    cupy.cuda.Device().synchronize()
    start = time.perf_counter()
    work()
    cupy.cuda.Device().synchronize()
    return time.perf_counter() - start


def cusparse_seconds(system: System, algorithm: int) -> float:
    """Its descriptors are made once and its calls are queued in bursts, so that Python costs it nothing."""
    matrix, x = upload(system)
    y, one, zero = cupy.empty_like(x), np.ones(1), np.zeros(1)
    a, source, target = SpMatDescriptor.create(matrix), DnVecDescriptor.create(x), DnVecDescriptor.create(y)
    handle, plain = cupy.cuda.device.get_cusparse_handle(), cusparse.CUSPARSE_OPERATION_NON_TRANSPOSE
    operands = (one.ctypes.data, a.desc, source.desc, zero.ctypes.data, target.desc)
    call = (handle, plain, *operands, CUDA_R_64F, algorithm)
    workspace = cupy.empty(cusparse.spMV_bufferSize(*call), np.uint8)

    def burst() -> None:
        for _ in range(BURST):
            cusparse.spMV(*call, workspace.data.ptr)

    seconds = statistics.median(seconds_of(burst) for _ in range(9)) / BURST
    check_answer(system, "spmv", system.from_rcm(y.get()), "cuSPARSE")
    return seconds


def cusparse_product(system: System) -> Report:
    return {"seconds": min(cusparse_seconds(system, algorithm) for algorithm in CSR_ALGORITHMS)}


def cupy_solve(system: System) -> Report:
    """As with Yoke, the matrix is on the GPU beforehand, and b and x are in host memory."""
    matrix, rhs = upload(system)
    inverse = 1 / matrix.diagonal()
    jacobi = LinearOperator(matrix.shape, lambda r: inverse * r, dtype=np.float64)
    cg(matrix, rhs, M=jacobi, maxiter=3)  # compiles its kernels
    answers, given = [], rhs.get()
    seconds = seconds_of(
        lambda: answers.append(cg(matrix, cupy.asarray(given), M=jacobi, rtol=RTOL)[0].get())
    )
    check_answer(system, "jacobi", system.from_rcm(answers[0]), "CuPy")
    return {"solve_seconds": seconds}


def compare(system: System, turns: int) -> None:
    rows = []
    for title, work, key, peer in (
        ("SpMV; cuSPARSE", "spmv", "seconds", cusparse_product),
        ("CG + Jacobi; CuPy", "jacobi", "solve_seconds", cupy_solve),
        ("CG + multigrid", "amg", "solve_seconds", None),
    ):
        contenders = {name: partial(run_yoke, system, work, devices=name) for name in DEVICES}
        contenders["cuda"]()  # compiles its kernels, as the peer does before it is timed
        reports = in_turns(contenders | ({"peer": partial(peer, system)} if peer else {}), turns)
        alone, both, cores = (median(reports[name], key) for name in DEVICES)
        theirs = median(reports["peer"], key) if peer else None
        against = [duration(theirs), f"{theirs / alone:.2f}"] if theirs else ["", ""]
        rows.append([title, duration(alone), duration(both), duration(cores), *against])
    heads = ["Work; peer", "Yoke, GPU", "CPUs + GPU", "CPUs", "Peer", "× the peer"]
    print_table(f"{system.title}, {system.rows} rows", heads, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="*", default=list(SYSTEMS))
    parser.add_argument("--turns", type=int, default=3)
    arguments = parser.parse_args()
    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode(), "and CuPy", cupy.__version__)
    for name in arguments.systems:
        compare(SYSTEMS[name], arguments.turns)


if __name__ == "__main__":
    main()
