"""Checks every answer, Yoke's or a peer's, with SciPy and against the first answer to the same system."""

import numpy as np
from common import require_below
from matrices import System

RTOL = 1e-8
PRODUCT_TOLERANCE = 1e-12
SOLUTION_TOLERANCE = 1e-6
RESIDUAL_ROUNDING = 1.001  # b - A x, summed in another order than the solver's

first_solutions: dict[System, np.ndarray] = {}


def require_close(actual: np.ndarray, expected: np.ndarray, tolerance: float, what: str) -> None:
    require_below(float(np.linalg.norm(actual - expected) / np.linalg.norm(expected)), tolerance, what)


def check_answer(system: System, work: str, answer: np.ndarray, author: str) -> None:
    """A product is A times the right-hand side."""
    where = f"{system.title}: {author}'s"
    if work == "spmv":
        require_close(answer, system.matrix @ system.rhs, PRODUCT_TOLERANCE, f"{where} product")
        return
    require_close(system.matrix @ answer, system.rhs, RTOL * RESIDUAL_ROUNDING, f"{where} A x")
    require_close(answer, first_solutions.setdefault(system, answer), SOLUTION_TOLERANCE, f"{where} x")
