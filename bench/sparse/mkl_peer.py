"""Times MKL's inspector-executor product. Its arguments: the library, a reordered system and the output."""

import ctypes
import json
import sys

import numpy as np
from timing import median_seconds

ZERO_BASED, NO_TRANSPOSE, GENERAL, AGGRESSIVE_MEMORY = 0, 10, 20, 81


class Description(ctypes.Structure):
    _fields_ = [("type", ctypes.c_int), ("mode", ctypes.c_int), ("diag", ctypes.c_int)]


def check(status: int) -> None:
    if status != 0:
        raise SystemExit(f"MKL failed with status {status}")


def address(array: np.ndarray) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


def main() -> None:
    mkl, system = ctypes.CDLL(sys.argv[1]), np.load(sys.argv[2])
    starts, columns, values, x = (system[key] for key in ("starts", "columns", "values", "rhs"))
    rows, y = len(x), np.zeros_like(x)
    matrix, general = ctypes.c_void_p(), Description(GENERAL)
    arrays = map(address, (starts, starts[1:], columns, values))
    check(mkl.mkl_sparse_d_create_csr(ctypes.byref(matrix), ZERO_BASED, rows, rows, *arrays))
    check(mkl.mkl_sparse_set_mv_hint(matrix, NO_TRANSPOSE, general, 1_000_000))
    check(mkl.mkl_sparse_set_memory_hint(matrix, AGGRESSIVE_MEMORY))
    check(mkl.mkl_sparse_optimize(matrix))
    operands = (NO_TRANSPOSE, ctypes.c_double(1), matrix, general, address(x), ctypes.c_double(0), address(y))
    multiply = mkl.mkl_sparse_d_mv
    check(multiply(*operands))
    seconds = median_seconds(lambda: multiply(*operands), rows)
    np.save(sys.argv[3], y)
    print(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main()
