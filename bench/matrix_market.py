"""Times Yoke's Matrix Market reader and writer against SciPy's, and checks that they agree to the bit."""

import ctypes
import os
import statistics
import tempfile
from pathlib import Path

import numpy as np
import scipy
from common import library
from turns import Jobs, in_turns, timed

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


class Files:
    """The ways to read one file, and to write its matrix beside it. Yoke's is the first of each."""

    def __init__(self, path: Path) -> None:
        self.yoke, self.path = library(), path
        self.csr, self.matrix = self.read(), scipy.io.mmread(path).tocsr()
        self.written = path.with_name("yoke.mtx")
        self.readers: Jobs = {
            "yoke_csr_read": lambda: self.yoke.yoke_csr_free(ctypes.byref(self.read())),
            "mmread": lambda: scipy.io.mmread(path),
            "mmread and tocsr": lambda: scipy.io.mmread(path).tocsr(),
        }
        self.writers: Jobs = {"yoke_csr_write": self.write, "mmwrite and fsync": self.write_and_sync}

    def read(self) -> Csr:
        csr = Csr()
        assert self.yoke.yoke_csr_read(bytes(self.path), ctypes.byref(csr)) == 0
        return csr

    def write(self) -> None:
        assert self.yoke.yoke_csr_write(bytes(self.written), ctypes.byref(self.csr)) == 0

    def write_and_sync(self) -> None:
        with self.path.with_name("scipy.mtx").open("wb") as file:
            scipy.io.mmwrite(file, self.matrix, symmetry="general")
            os.fsync(file)

    def check_and_free(self) -> None:
        """What Yoke read and wrote again is what SciPy read."""
        assert (scipy.io.mmread(self.written) != self.matrix).nnz == 0
        self.yoke.yoke_csr_free(ctypes.byref(self.csr))


def race(jobs: Jobs) -> None:
    for name, times in in_turns(timed(jobs), ROUNDS).items():
        print(f"  {name:28} {statistics.median(times):.3f} s ({min(times):.3f} to {max(times):.3f})")


def main() -> None:
    print(f"SciPy {scipy.__version__}, {len(os.sched_getaffinity(0))} cores, median of {ROUNDS}")
    matrix = banded_matrix()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.mtx")
        for order, ordered in (("row", matrix), ("column", matrix.tocsc())):
            scipy.io.mmwrite(path, ordered, symmetry="general")
            print(f"{path.stat().st_size / 1e6:.0f} MB, {matrix.nnz} entries listed by {order}")
            files = Files(path)
            race(files.readers)
            race(files.writers)
            files.check_and_free()


if __name__ == "__main__":
    main()
