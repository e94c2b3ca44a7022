"""The flow benchmarks' lid-driven cavity, as a case for `yoke flow`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from common import WORK, yoke

FOLDER = WORK.resolve() / "flow"
GMSH_TYPES = {(2, 3): 2, (2, 4): 3, (3, 8): 5, (3, 6): 6}  # by dimensions and corners
GROUPS = ["lid", "walls", "ends"]


@dataclass(frozen=True)
class Cavity:
    """The unit square or cube in equal boxes, at rest until its top moves along x at speed 1."""

    dimensions: int
    side: int
    viscosity: float
    end: float
    mixed: bool = False  # in 3D: the boxes with x above 1/2 are each cut into two prisms

    @property
    def name(self) -> str:
        return f"{self.side}^{self.dimensions}-{self.viscosity:g}-{self.end:g}" + "-mixed" * self.mixed

    @property
    def cells(self) -> int:
        return int(self.side**self.dimensions * (1.5 if self.mixed else 1))

    def case_file(self, time: str = "", output: str = "") -> Path:
        """Takes more keys for those two sections. Like icoFoam, the case draws no picture."""
        mesh, groups = f"cells ={f' {self.side}' * self.dimensions}", ["top", "bottom", "left", "right"]
        if self.mixed:
            mesh, groups = f"file = {self.mesh_file().name}", GROUPS
        elif self.dimensions == 3:
            groups += ["back", "front"]
        text = f"[mesh]\n{mesh}\n[output]\nslice = none\ndirectory = {self.name}\n{output}\n"
        text += f"[fluid]\nviscosity = {self.viscosity}\n[time]\nend = {self.end}\n{time}\n"
        for name in groups:
            text += f"[boundary {name}]\ntype = wall\nvelocity = {int(name == groups[0])} 0 0\n"
        FOLDER.mkdir(parents=True, exist_ok=True)
        path = FOLDER / f"{self.name}.ini"
        path.write_text(text)
        return path

    def mesh_file(self) -> Path:
        path = FOLDER / f"mixed-{self.side}.msh"
        if not path.exists():
            FOLDER.mkdir(parents=True, exist_ok=True)
            path.write_text(mixed_mesh(self.side))
        return path

    def in_boxes(self, values: np.ndarray) -> np.ndarray:
        """A mixed mesh's vectors, with the mean of each pair of prisms."""
        lines, half = values.reshape(self.side**2, -1, 3), self.side // 2
        pairs = lines[:, half:].reshape(len(lines), half, 2, 3).mean(axis=2)
        return np.concatenate([lines[:, :half], pairs], axis=1).reshape(-1, 3)


def mixed_mesh(side: int) -> str:
    """In Gmsh's format 2.2, which OpenFOAM reads. Cells are in the boxes' order, with x fastest."""
    node = np.arange(1, (side + 1) ** 3 + 1).reshape((side + 1,) * 3)
    elements: list[tuple[int, int, list[int]]] = []  # dimensions, group, corners
    for z, y, x in np.ndindex(side, side, side):
        a, b, c, d = node[z, y, x], node[z, y, x + 1], node[z, y + 1, x + 1], node[z, y + 1, x]
        cuts = [[a, b, c], [a, c, d]] if (x + y) % 2 else [[a, b, d], [b, c, d]]
        rise = (side + 1) ** 2
        for base in cuts if x >= side // 2 else [[a, b, c, d]]:
            top = [corner + rise for corner in base]
            elements.append((3, len(GROUPS) + 1, base + top))
            elements += [(2, 3, face) for face, outer in ((base, z == 0), (top, z == side - 1)) if outer]
        edges = (1, d, c, y == side - 1), (2, a, b, y == 0), (2, a, d, x == 0), (2, b, c, x == side - 1)
        elements += [(2, group, [p, q, q + rise, p + rise]) for group, p, q, outer in edges if outer]
    names = [f'2 {index + 1} "{name}"' for index, name in enumerate(GROUPS)]
    names.append(f'3 {len(GROUPS) + 1} "fluid"')
    points = [f"{tag} {x / side} {y / side} {z / side}" for (z, y, x), tag in np.ndenumerate(node)]
    lines = [
        f"{tag} {GMSH_TYPES[dimensions, len(corners)]} 2 {group} {group} {' '.join(map(str, corners))}"
        for tag, (dimensions, group, corners) in enumerate(sorted(elements, key=lambda each: each[0]), 1)
    ]
    text = "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n"
    for section, body in ("PhysicalNames", names), ("Nodes", points), ("Elements", lines):
        text += "\n".join([f"${section}", str(len(body)), *body, f"$End{section}\n"])
    return text


def run_case(case: Path, *options: object, launcher: Sequence[str] = ()) -> dict[str, Any]:
    return yoke("flow", case, *options, scheduler="hybrid-tabu", launcher=launcher)


def last_fields(case: Path) -> Path:
    return max((case.parent / case.stem).glob("fields-*.vtu"))
