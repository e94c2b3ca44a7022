"""The unstructured meshes of validate_flow.py, made with Gmsh."""

from collections.abc import Callable
from pathlib import Path

import gmsh
import numpy as np


def make(path: Path, dimensions: int, describe: Callable[[], dict[str, list[int]]]) -> Path:
    """`describe` builds the shape, and returns the boundary's groups."""
    gmsh.initialize()
    gmsh.option.setNumber("General.Verbosity", 1)
    for name, members in describe().items():
        gmsh.model.addPhysicalGroup(dimensions - 1, members, name=name)
    gmsh.model.addPhysicalGroup(dimensions, [tag for _, tag in gmsh.model.getEntities(dimensions)])
    gmsh.model.mesh.generate(dimensions)
    gmsh.write(str(path))
    gmsh.finalize()
    return path


def size_by(width: Callable[[float, float], float]) -> None:
    gmsh.model.occ.synchronize()
    gmsh.option.setNumber("Mesh.MeshSizeExtendFromBoundary", 0)
    gmsh.option.setNumber("Mesh.MeshSizeFromPoints", 0)
    gmsh.model.mesh.setSizeCallback(lambda _dimension, _tag, x, y, _z, _size: width(x, y))


def square(path: Path, width: float) -> Path:
    """Delaunay triangles, twice as wide in the middle as at the walls."""

    def describe() -> dict[str, list[int]]:
        gmsh.model.occ.addRectangle(0, 0, 0, 1, 1)
        size_by(lambda x, y: width * (1 + 2 * min(x, y, 1 - x, 1 - y)))
        gmsh.option.setNumber("Mesh.Algorithm", 5)
        return {"bottom": [1], "right": [2], "top": [3], "left": [4]}

    return make(path, 2, describe)


def channel(path: Path, width: float) -> Path:
    """Schaefer and Turek's channel, in triangles of this width at the cylinder."""

    def describe() -> dict[str, list[int]]:
        shapes = gmsh.model.occ
        shapes.cut(
            [(2, shapes.addRectangle(0, 0, 0, 2.2, 0.41))], [(2, shapes.addDisk(0.2, 0.2, 0, 0.05, 0.05))]
        )
        size_by(
            lambda x, y: width * min(1 + 30 * (np.hypot(x - 0.2, y - 0.2) - 0.05), 3.5 + 6 * max(x - 0.7, 0))
        )
        groups: dict[str, list[int]] = {}
        for _, curve in gmsh.model.getEntities(1):
            x = shapes.getCenterOfMass(1, curve)[0]
            name = "inlet" if x < 0.1 else "cylinder" if x < 1 else "walls" if x < 2 else "outlet"
            groups.setdefault(name, []).append(curve)
        return groups

    return make(path, 2, describe)


def periodic_cube(path: Path, cells: int) -> Path:
    """Unstructured tetrahedra, about so many edges across 2 pi."""

    def describe() -> dict[str, list[int]]:
        gmsh.model.occ.addBox(0, 0, 0, *[2 * np.pi] * 3)
        size_by(lambda _x, _y: 2 * np.pi / cells)
        for axis in range(3):
            shift = np.eye(4)
            shift[axis, 3] = 2 * np.pi
            gmsh.model.mesh.setPeriodic(2, [2 * axis + 2], [2 * axis + 1], shift.ravel().tolist())
        return {"sides": list(range(1, 7))}

    return make(path, 3, describe)
