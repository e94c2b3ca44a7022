"""Reading a 100 MB Gmsh file against meshio. Only Yoke also finds the faces and the geometry."""

import ctypes
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import gmsh
import meshio
import numpy as np
from common import library, require_below
from turns import medians, timed

from survey.callers import scratch
from survey.rows import Row, Work, run_group, split

WIDTH = 0.0122  # of a tetrahedron, in a unit cube


class Mesh(ctypes.Structure):
    """The start of yoke_mesh."""

    _fields_ = (
        ("dimensions", ctypes.c_int),
        ("points", ctypes.c_int64),
        ("cells", ctypes.c_int64),
        ("faces", ctypes.c_int64),
        ("point", ctypes.c_void_p),
        ("bounds", ctypes.c_double * 6),
        ("cell_shape", ctypes.c_void_p),
        ("cell_volume", ctypes.c_void_p),
        ("cell_centroid", ctypes.POINTER(ctypes.c_double)),
    )


def mesh_file(form: str) -> Path:
    paths = {each: scratch(f"cube-{WIDTH}-{each}.msh") for each in ("text", "binary")}
    if not paths["binary"].exists():
        gmsh.initialize(readConfigFiles=False)
        options = {"General.Verbosity": 1, "Mesh.Algorithm3D": 10, "Mesh.MeshSizeMax": WIDTH}
        for name, value in options.items():
            gmsh.option.setNumber(name, value)
        gmsh.model.occ.addBox(0, 0, 0, 1, 1, 1)
        gmsh.model.occ.synchronize()
        gmsh.model.mesh.generate(3)
        for binary, path in enumerate(paths.values()):
            gmsh.option.setNumber("Mesh.Binary", binary)
            gmsh.write(str(path))
        gmsh.finalize()
    return paths[form]


def reading(form: str, turns: int) -> Iterator[Row]:
    path, yoke = mesh_file(form), library()

    def read(expected: np.ndarray | None = None) -> None:
        mesh = ctypes.POINTER(Mesh)()
        assert yoke.yoke_mesh_read(bytes(path), ctypes.byref(mesh)) == 0
        if expected is not None:
            centroids = np.ctypeslib.as_array(mesh.contents.cell_centroid, (mesh.contents.cells, 3))
            require_below(np.abs(centroids - expected).max(), 1e-9, "a centroid")
        yoke.yoke_mesh_free(mesh)

    peer = partial(meshio.gmsh.read, path)
    theirs, size = peer(), path.stat().st_size
    centroids = theirs.points[theirs.cells_dict["tetra"]].mean(axis=1)
    read(centroids)
    own, others = split(medians(timed({"C": read, "meshio, without faces": peer}), turns), ["C"])
    given = f"{len(centroids):,} tetrahedra, {size / 1e6:.0f} MB of {form}"
    yield Row("Reading a mesh", given, "C", own["C"], others, Work(bytes=size + 300 * len(centroids)))


if __name__ == "__main__":
    run_group({form: partial(reading, form) for form in ("text", "binary")})
