"""The benchmark's systems, generated once and cached."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sparse
from common import WORK
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.spatial import Delaunay

# The matrix, and for elasticity the position of each node, which has three rows.
Generated = tuple[sparse.csr_array, np.ndarray | None]


@dataclass(frozen=True)
class Mesher:
    algorithm: int  # Gmsh's Mesh.Algorithm3D
    cells_per_cubed_size: float  # what it makes of a unit cube


DELAUNAY = Mesher(1, 4.55)  # Gmsh's default
HXT = Mesher(10, 3.9)  # much faster, for the largest meshes


def mesh_cube(cells: int, mesher: Mesher = DELAUNAY) -> tuple[np.ndarray, np.ndarray]:
    """Points and tetrahedra, in Gmsh's own order."""
    import gmsh  # slow to load, and needed only until the cache is full

    gmsh.initialize(readConfigFiles=False)
    gmsh.option.setNumber("General.Verbosity", 1)
    gmsh.option.setNumber("Mesh.Algorithm3D", mesher.algorithm)
    gmsh.model.occ.addBox(0, 0, 0, 1, 1, 1)
    gmsh.model.occ.synchronize()
    for bound in "Min", "Max":
        gmsh.option.setNumber(f"Mesh.MeshSize{bound}", (mesher.cells_per_cubed_size / cells) ** (1 / 3))
    gmsh.model.mesh.generate(3)
    tags, coordinates, _ = gmsh.model.mesh.getNodes()
    corners = gmsh.model.mesh.getElementsByType(gmsh.model.mesh.getElementType("Tetrahedron", 1))[1]
    gmsh.finalize()
    index = np.zeros(int(tags.max()) + 1, np.int32)
    index[tags] = np.arange(len(tags))
    return coordinates.reshape(-1, 3), index[corners].reshape(-1, 4)


def mesh_lattice(cells: int) -> tuple[np.ndarray, np.ndarray]:
    """Needs no mesher: the Delaunay cells of a shaken body-centred lattice, in random order."""
    random = np.random.default_rng(0)
    corners = np.indices((round((cells / 12) ** (1 / 3)) + 1,) * 3).reshape(3, -1).T
    points = np.concatenate([corners, corners + 0.5])
    points += random.uniform(-0.15, 0.15, points.shape)
    tetrahedra = Delaunay(points).simplices
    short = np.ptp(points[tetrahedra], axis=1).max(axis=1) < 1.5  # the hull has long slivers
    return points, random.permutation(tetrahedra[short])


def finite_volume_laplacian(
    cells: int, mesh: Callable[[int], tuple[np.ndarray, np.ndarray]] = mesh_cube
) -> Generated:
    """Two-point fluxes, area / distance, between cell centres and to walls held at zero."""
    points, tetrahedra = mesh(cells)
    centres = points[tetrahedra].mean(axis=1)
    faces = np.sort(tetrahedra, axis=1)[:, [[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]]].reshape(-1, 3)
    order = np.lexsort(faces.T)
    faces, owners = faces[order], order // 4
    a, b, c = (points[corner] for corner in faces.T)
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2

    inner = np.flatnonzero((faces[1:] == faces[:-1]).all(axis=1))  # each is followed by its twin
    beyond = (a + b + c) / 3
    beyond[inner], beyond[inner + 1] = centres[owners[inner + 1]], centres[owners[inner]]
    weights = areas / np.linalg.norm(beyond - centres[owners], axis=1)
    shape = (len(tetrahedra),) * 2
    neighbours = sparse.coo_array((weights[inner], (owners[inner], owners[inner + 1])), shape)
    return (sparse.diags_array(np.bincount(owners, weights)) - neighbours - neighbours.T).tocsr(), None


def grid_laplacian(rows: int) -> Generated:
    side = round(rows ** (1 / 3))
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side), format="csr")
    return sparse.kronsum(sparse.kronsum(line, line, "csr"), line, "csr"), None


def elasticity(cells: int) -> Generated:
    """Linear tetrahedra, E = 1 and Poisson's ratio 0.3, clamped at x = 0."""
    poisson = 0.3
    lame, shear = poisson / ((1 + poisson) * (1 - 2 * poisson)), 1 / (2 * (1 + poisson))
    points, tetrahedra = mesh_cube(cells)
    corners = np.concatenate([np.ones((len(tetrahedra), 4, 1)), points[tetrahedra]], axis=2)
    gradients = np.linalg.inv(corners)[:, 1:].transpose(0, 2, 1)  # [cell, node, axis]
    volumes = np.abs(np.linalg.det(corners)) / 6
    # K[a i, b j] = V (lame g_ai g_bj + shear g_aj g_bi + shear (g_a . g_b) delta_ij)
    products = np.einsum("c,cai,cbj->caibj", volumes, gradients, gradients)
    blocks = lame * products + shear * products.swapaxes(2, 4)
    blocks += shear * np.einsum("cakbk,ij->caibj", products, np.eye(3))
    unknowns = (3 * tetrahedra[:, :, None] + np.arange(3, dtype=np.int32)).reshape(-1, 12)
    places = (np.repeat(unknowns, 12, axis=1).ravel(), np.tile(unknowns, 12).ravel())
    stiffness = sparse.coo_array((blocks.ravel(), places)).tocsr()
    free = points[:, 0] > 1e-9
    kept = np.flatnonzero(np.repeat(free, 3))
    return stiffness[kept][:, kept], points[free]


@dataclass(frozen=True)
class System:
    name: str
    title: str
    generate: Callable[[int], Generated]
    size: int
    symmetric: bool = True  # and positive definite

    def file(self, suffix: str) -> Path:
        """.mtx and -rhs.npy are in the generator's order; -rcm.npz is the peers' reordered copy of both."""
        stem = WORK / f"{self.name}-{self.size}"
        if not Path(f"{stem}.complete").exists():
            print(f"generating {stem}.mtx", file=sys.stderr)
            write_system(str(stem), *self.generate(self.size), self.symmetric)
        return Path(f"{stem}{suffix}")

    @cached_property
    def matrix(self) -> sparse.csr_array:
        return sparse.csr_array(sparse.load_npz(self.file(".npz")))

    @cached_property
    def rhs(self) -> np.ndarray:
        return np.load(self.file("-rhs.npy"))

    @property
    def rows(self) -> int:
        return len(self.rhs)

    def from_rcm(self, vector: np.ndarray) -> np.ndarray:
        restored = np.empty_like(vector)
        restored[np.load(self.file("-rcm.npz"))["order"]] = vector
        return restored


def rcm_order(matrix: sparse.csr_array, block: int) -> np.ndarray:
    """Keeps each node's rows together."""
    nodes = reverse_cuthill_mckee(matrix[::block][:, ::block], symmetric_mode=True)
    return (block * nodes[:, None] + np.arange(block)).ravel()


def write_system(stem: str, matrix: sparse.csr_array, positions: np.ndarray | None, symmetric: bool) -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    if symmetric:  # the file holds one triangle, so the peers' copy must be symmetric to the bit too
        matrix = ((matrix + matrix.T) / 2).tocsr()
    rhs = np.random.default_rng(0).standard_normal(matrix.shape[0])
    scipy.io.mmwrite(f"{stem}.mtx", matrix, symmetry="symmetric" if symmetric else "general")
    sparse.save_npz(f"{stem}.npz", matrix, compressed=False)
    np.save(f"{stem}-rhs.npy", rhs)

    block = 1 if positions is None else 3
    order = rcm_order(matrix, block)
    reordered = matrix[order][:, order].sorted_indices()
    np.savez(
        f"{stem}-rcm.npz",
        order=order,
        starts=reordered.indptr.astype(np.int32),
        columns=reordered.indices.astype(np.int32),
        values=reordered.data,
        rhs=rhs[order],
        positions=np.empty(0) if positions is None else positions[order[::block] // block],
    )
    Path(f"{stem}.complete").touch()


def tetrahedra(cells: int) -> System:
    return System("tet", "Finite volumes on tetrahedra", finite_volume_laplacian, cells)


def hxt_tetrahedra(cells: int) -> System:
    generate = partial(finite_volume_laplacian, mesh=partial(mesh_cube, mesher=HXT))
    return System("hxt", "Finite volumes on tetrahedra", generate, cells)


def lattice_tetrahedra(cells: int) -> System:
    generate = partial(finite_volume_laplacian, mesh=mesh_lattice)
    return System("lattice", "Finite volumes on tetrahedra", generate, cells)


SYSTEMS = {
    "tet": tetrahedra(800_000),
    "grid": System("grid", "7-point grid", grid_laplacian, 800_000),
    "elasticity": System("elasticity", "3D elasticity", elasticity, 200_000),
    "small": System("grid", "Small 7-point grid", grid_laplacian, 1000),
}
