"""Writes the meshes in data/ with Gmsh's Python module: a mixed solid and a periodic rectangle."""

from pathlib import Path

import gmsh

DATA = Path(__file__).with_name("data")


def solid() -> None:
    """[0, 2] x [0, 1] x [0, 2]: hexahedra and prisms below, and above them pyramids and tetrahedra."""
    occ, mesh = gmsh.model.occ, gmsh.model.mesh
    squares = [(2, occ.addRectangle(x, 0, 0, 1, 1)) for x in (0, 1)]
    occ.fragment(squares[:1], squares[1:])
    occ.extrude(squares, 0, 0, 1, numElements=[1], recombine=True)
    occ.addBox(0, 0, 1, 2, 1, 1)
    occ.removeAllDuplicates()
    occ.synchronize()
    for _, curve in gmsh.model.getEntities(1):
        mesh.setTransfiniteCurve(curve, 2)
    [(_, square)] = gmsh.model.getEntitiesInBoundingBox(-0.1, -0.1, -0.1, 1.1, 1.1, 0.1, 2)
    mesh.setTransfiniteSurface(square)
    mesh.setRecombine(2, square)
    volumes = gmsh.model.getEntities(3)
    outside = [tag for _, tag in gmsh.model.getBoundary(volumes, oriented=False)]
    lid = [tag for _, tag in gmsh.model.getEntitiesInBoundingBox(-1, -1, 1.9, 3, 2, 3, 2)]
    between = [tag for _, tag in gmsh.model.getEntitiesInBoundingBox(-1, -1, 0.9, 3, 2, 1.1, 2)]
    gmsh.model.addPhysicalGroup(2, outside, name="all")
    gmsh.model.addPhysicalGroup(2, lid, name="the lid")
    gmsh.model.addPhysicalGroup(2, between, name="between")
    for name in ("fluid", "fluid again"):
        gmsh.model.addPhysicalGroup(3, [tag for _, tag in volumes], name=name)
    mesh.generate(3)


def periodic_square() -> None:
    gmsh.model.occ.addRectangle(0, 0, 0, 2, 1)
    gmsh.model.occ.synchronize()
    gmsh.model.mesh.setPeriodic(1, [2], [4], [1, 0, 0, 2, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1])
    for name, curves in {"walls": [1, 3], "east": [2], "west": [4]}.items():
        gmsh.model.addPhysicalGroup(1, curves, name=name)
    gmsh.model.addPhysicalGroup(2, [1], name="fluid")
    gmsh.model.mesh.setSize(gmsh.model.getEntities(0), 0.5)
    gmsh.model.mesh.generate(2)


def write(name: str, version: float = 4.1, binary: int = 0) -> None:
    gmsh.option.setNumber("Mesh.MshFileVersion", version)
    gmsh.option.setNumber("Mesh.Binary", binary)
    gmsh.write(str(DATA / f"{name}.msh"))


def write_all_formats(name: str) -> None:
    for version in (2.2, 4.1):
        write(f"{name}-{version}-text", version)
        write(f"{name}-{version}-binary", version, 1)


gmsh.initialize(["gmsh", "-v", "2"])
periodic_square()
write_all_formats("periodic")
gmsh.clear()
solid()
write_all_formats("solid")
gmsh.option.setNumber("Mesh.SaveParametric", 1)
gmsh.model.mesh.setOrder(2)
write("solid-order-2")
gmsh.option.setNumber("Mesh.SaveParametric", 0)
gmsh.model.mesh.setOrder(1)
gmsh.model.mesh.partition(2)
write("solid-partitioned")
gmsh.finalize()
