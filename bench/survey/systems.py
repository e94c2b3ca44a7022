"""The survey's linear systems, and the bytes that a product or a solve must move."""

from functools import partial, reduce

import numpy as np
import scipy.sparse as sparse
from matrices import Generated, System
from runs import Report
from scipy.spatial import KDTree

from survey.rows import Work

# In an iteration: products with A, and passes over a vector. GMRES(30) reads half its basis twice.
ITERATIONS = {"cg": (1, 6), "bicgstab": (2, 12), "gmres": (1, 32)}


def laplacian_of(ends: np.ndarray, count: int, shift: float) -> sparse.csr_array:
    """Of a graph with these edges and random weights, plus a share of its diagonal that makes it definite."""
    rows, columns = ends
    weights = np.random.default_rng(1).uniform(0.5, 1.5, len(rows)) * (rows != columns)
    edges = sparse.coo_array((weights, (rows, columns)), (count, count))
    edges = edges + edges.T
    return (sparse.diags_array((1 + shift) * edges.sum(axis=1) + shift) - edges).tocsr()


def long_rows(count: int) -> Generated:
    """Random points in a cube, each coupled to the 120 or so nearest, as in a meshless method."""
    points = np.random.default_rng(0).random((count, 3))
    pairs = KDTree(points).query_pairs((33 / count) ** (1 / 3), output_type="ndarray")
    return laplacian_of(pairs.T, count, 1e-4), None


def power_law(count: int) -> Generated:
    """Chung and Lu's random graph, with 5 edges a node and a degree exponent of 2.4."""
    chances = np.arange(3, count + 3) ** (-1 / 1.4)
    random = np.random.default_rng(0)
    ends = random.choice(random.permutation(count), (2, 5 * count), p=chances / chances.sum())
    return laplacian_of(ends, count, 1e-3), None


def diffusion(conductivities: tuple[float, ...], rows: int) -> Generated:
    """On a square or a cube, with one conductivity for each axis."""
    side = round(rows ** (1 / len(conductivities)))
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side), format="csr")
    return reduce(partial(sparse.kronsum, format="csr"), [each * line for each in conductivities]), None


def convection_diffusion(rows: int) -> Generated:
    """Upwind differences in a cube, for a wind that spirals along z at cell Péclet numbers of up to 4."""
    side = round(rows ** (1 / 3))
    _, y, x = (np.indices((side,) * 3).reshape(3, -1) + 0.5) * 2 / side - 1
    winds = [4 * y * (1 - x * x), -4 * x * (1 - y * y), np.ones(side**3)]
    matrix = diffusion((1, 1, 1), rows)[0]
    backward = sparse.eye_array(side) - sparse.eye_array(side, k=-1)
    for axis, wind in enumerate(winds):
        outer, inner = sparse.eye_array(side ** (2 - axis)), sparse.eye_array(side**axis)
        behind = sparse.kron(outer, sparse.kron(backward, inner, "csr"), "csr")
        matrix += sparse.diags_array(wind.clip(0)) @ behind + sparse.diags_array((-wind).clip(0)) @ behind.T
    return sparse.csr_array(matrix), None


LONG_ROWS = System("long", "long rows", long_rows, 30_000)
POWER_LAW = System("power", "power law", power_law, 100_000)
PLANE = System("plane", "2D Laplacian", partial(diffusion, (1, 1)), 200_000)
SMALL_PLANE = System("plane", "2D Laplacian", partial(diffusion, (1, 1)), 3000)
ANISOTROPIC = System("anisotropic", "anisotropic 1:1:1000", partial(diffusion, (1, 1, 1000)), 170_000)
CONVECTION = System("convection", "convection–diffusion", convection_diffusion, 85_000, symmetric=False)
SMALL_CONVECTION = System("convection", "convection–diffusion", convection_diffusion, 2200, symmetric=False)


def described(system: System) -> str:
    lengths = np.diff(system.matrix.indptr)
    return f"{system.title}, {system.rows:,} rows of {lengths.mean():.0f} (up to {lengths.max()})"


def work_of(system: System, report: Report, set_up: bool) -> Work:
    """At the iterations of this report, with 16-bit offsets, and floats in FSAI and multigrid."""
    entries, vector = system.matrix.nnz, 8 * system.rows
    product = 10 * entries + 2 * vector
    if "iterations" not in report:
        return Work(bytes=product)
    levels = report["operator_complexity"] or 1
    stored, preconditioning = {
        "none": (0, 0),
        "jacobi": (vector, vector),
        "fsai": (6 * entries, 6 * entries + 2 * vector),
        "ilu": (10 * entries, product),
        "amg": (6 * entries * levels, 2 * (6 * entries + 2 * vector) * levels),
    }[report["preconditioner"]]
    products, passes = ITERATIONS[report["method"]]
    moved = report["iterations"] * (products * (product + preconditioning) + passes * vector)
    footprint = product + stored + passes * vector / 2
    return Work(bytes=moved + set_up * (12 * entries + footprint), footprint=footprint)
