"""Meshes each .geo file here with Gmsh's Python module. Coordinates are rounded, to keep the files small."""

from pathlib import Path

import gmsh

DECIMALS = {"cavity": 5, "cube": 4, "cylinder": 6}

for name, decimals in DECIMALS.items():
    source = Path(__file__).with_name(f"{name}.geo")
    gmsh.initialize(["gmsh", "-v", "2"])
    gmsh.open(str(source))
    gmsh.model.mesh.generate(gmsh.model.getDimension())
    tags, coordinates, _ = gmsh.model.mesh.getNodes()
    for index, tag in enumerate(tags):
        position = [round(float(value), decimals) for value in coordinates[3 * index : 3 * index + 3]]
        gmsh.model.mesh.setNode(tag, position, [])
    gmsh.write(str(source.with_suffix(".msh")))
    gmsh.finalize()
