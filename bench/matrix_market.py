"""Times Yoke's Matrix Market reader and writer against SciPy's, and checks that they agree to the bit."""

import ctypes
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy

ROUNDS = 5


class Csr(ctypes.Structure):
    _fields_ = (
        ("rows", ctypes.c_int64),
        ("columns", ctypes.c_int64),
        ("row_starts", ctypes.POINTER(ctypes.c_int32)),
        ("column_indices", ctypes.POINTER(ctypes.c_int32)),
        ("values", ctypes.POINTER(ctypes.c_double)),
        ("wide_indices", ctypes.c_bool),
        ("one_based", ctypes.c_bool),
    )


def banded_matrix(rows: int = 200_000, per_row: int = 15) -> scipy.sparse.csr_array:
    """About 100 MB as text, with full-precision values."""
    random = np.random.default_rng(0)
    row = np.repeat(np.arange(rows), per_row)
    column = (row + random.integers(-3000, 3000, row.size)) % rows
    return scipy.sparse.csr_array((random.standard_normal(row.size), (row, column)))


def race(jobs: dict[str, Callable[[], object]]) -> None:
    """Takes turns, so that a drift in the machine's speed affects all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - start)
    for name, times in seconds.items():
        print(f"  {name:28} {statistics.median(times):.3f} s ({min(times):.3f} to {max(times):.3f})")


def compare(yoke: ctypes.CDLL, path: Path) -> None:
    def read() -> Csr:
        csr = Csr()
        assert yoke.yoke_csr_read(bytes(path), ctypes.byref(csr)) == 0
        return csr

    def write_and_sync() -> None:
        with theirs.open("wb") as file:
            scipy.io.mmwrite(file, matrix, symmetry="general")
            os.fsync(file)

    race(
        {
            "yoke_csr_read": lambda: yoke.yoke_csr_free(ctypes.byref(read())),
            "mmread": lambda: scipy.io.mmread(path),
            "mmread and tocsr": lambda: scipy.io.mmread(path).tocsr(),
        }
    )
    csr, matrix = read(), scipy.io.mmread(path).tocsr()
    ours, theirs = path.with_name("yoke.mtx"), path.with_name("scipy.mtx")
    race(
        {
            "yoke_csr_write": lambda: yoke.yoke_csr_write(bytes(ours), ctypes.byref(csr)),
            "mmwrite and fsync": write_and_sync,
        }
    )
    assert (scipy.io.mmread(ours) != matrix).nnz == 0
    yoke.yoke_csr_free(ctypes.byref(csr))


def main() -> None:
    yoke = ctypes.CDLL("build/.libs/libyoke.so")
    print(f"SciPy {scipy.__version__}, {len(os.sched_getaffinity(0))} cores, median of {ROUNDS}")
    matrix = banded_matrix()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.mtx")
        for order, ordered in (("row", matrix), ("column", matrix.tocsc())):
            scipy.io.mmwrite(path, ordered, symmetry="general")
            print(f"{path.stat().st_size / 1e6:.0f} MB, {matrix.nnz} entries listed by {order}")
            compare(yoke, path)


if __name__ == "__main__":
    main()
