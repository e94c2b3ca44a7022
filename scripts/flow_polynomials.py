"""Prints the table in apps/flow/polynomial.c: each polynomial comes from a linear programme.

The bounds |R| <= 1 and |1 - (R - 1) / z| <= 1 on the rectangle's edge become half-planes, and more are added
where the solution breaks them. Needs NumPy and SciPy.
"""

import numpy as np
from scipy.optimize import linprog

# Stages, then the rectangle's half height and its length, which is close to the longest that is feasible.
RECTANGLES = [
    (3, 1.5, 1.9),
    (4, 1.5, 4.1),
    (4, 2, 2.7),
    (5, 1.5, 8.9),
    (5, 2, 6.4),
    (6, 2, 12.4),
    (8, 2, 26.4),
    (10, 2, 44),
]


def fit(stages: int, height: float, length: float) -> list[float]:
    """The coefficients of z^3 and above, with the widest margin."""
    side = 1j * np.linspace(0, height, 60)
    top = 1j * height - length * (1 - np.cos(np.linspace(0, np.pi, 300))) / 2
    z = np.concatenate([side[1:], top, side - length])
    scale = abs(length + 1j * height) / 2
    fixed = 1 + z + z * z / 2
    powers = np.array([(z / scale) ** k for k in range(3, stages + 1)]).T
    margin = np.minimum(1, abs(z) ** 4)  # |R| is 1 + O(z^4) on the imaginary axis
    rows, bounds = [], []

    def cut(normal: np.ndarray, constant: np.ndarray, terms: np.ndarray) -> None:
        rows.append(np.c_[(terms * normal[:, None]).real / margin[:, None], -np.ones(len(z))])
        bounds.append((1 - (constant * normal).real) / margin)

    for angle in np.arange(8) * np.pi / 4:
        cut(np.full(len(z), np.exp(1j * angle)), fixed, powers)
    for _ in range(15):
        found = linprog(
            [0] * (stages - 2) + [1], np.vstack(rows), np.concatenate(bounds), bounds=(None, None)
        ).x
        growth = fixed + powers @ found[:-1]
        lag = 1 - (growth - 1) / z
        cut(np.conj(growth) / abs(growth), fixed, powers)
        cut(np.conj(lag) / abs(lag), -z / 2, -powers / z[:, None])
    assert max(abs(growth).max(), abs(lag).max()) <= 1
    return list(found[:-1] / scale ** np.arange(3, stages + 1))


for rectangle in RECTANGLES:
    numbers = ", ".join(f"{value:.15g}" for value in [1, 1, 0.5, *fit(*rectangle)])
    print("    {%g, %g, %g, {%s}}," % (*rectangle, numbers))  # noqa: UP031
