"""Runs yoke flow's validation cases at full size, and prints each figure beside its reference.

Name some of cavity, heated, cylinder, vortex and energy, or none for all. Exits with 1 if a figure misses.
"""

import csv
import sys
from pathlib import Path
from typing import Any

import meshio
import numpy as np
import validate_flow_meshes as meshes
from common import WORK, yoke

REFERENCES = Path(__file__).resolve().parent.parent / "tests/flow/data"
FOLDER = WORK / "validate-flow"
PERIODIC_BOX = "size = 2*pi 2*pi 2*pi\nperiodic = x y z"
misses: list[str] = []


def table(name: str) -> list[dict[str, str]]:
    lines = (REFERENCES / name).read_text().splitlines()
    return list(csv.DictReader((line for line in lines if not line.startswith("#")), delimiter="\t"))


def run(name: str, case: str, probes: list[tuple[float, float]] | None = None) -> dict[str, Any]:
    """The case ends in its [output] section."""
    if probes:
        np.savetxt(FOLDER / f"{name}.csv", probes, delimiter=",", header="x,y", comments="")
        case += f"\nprobes = {name}.csv"
    (FOLDER / f"{name}.ini").write_text(f"{case}\ndirectory = {name}\n")
    report = yoke("flow", FOLDER / f"{name}.ini", "--cores", 1, "--devices", "cpu")
    steps = report["steps"]
    print(
        f"{name}: {report['cells']} cells, {steps} steps of {report['stages'] / steps:.1f} stages and "
        f"{report['pressure_iterations'] / steps:.1f} iterations, {report['seconds']:.1f} s"
    )
    return report


def show(what: str, figure: str, goal: str, met: bool | None) -> None:
    verdict = "" if met is None else "ok" if met else "MISSED"
    print(f"    {what:<26} {figure:<30} {goal:<24} {verdict}", flush=True)
    if verdict == "MISSED":
        misses.append(what)


def compare(what: str, value: float, reference: float, percent: float | None = None) -> None:
    error = 100 * (value / reference - 1)
    goal = f"{reference:.5g}" + (f" within {percent} %" if percent else "")
    show(what, f"{value:.5g} ({error:+.2f} %)", goal, bool(abs(error) <= percent) if percent else None)


def walls(**extras: str) -> str:
    sides = ("left", "right", "bottom", "top")
    return "\n".join(f"[boundary {side}]\ntype = wall\n{extras.get(side, '')}" for side in sides)


def cavity() -> None:
    ghia = table("ghia-1982.tsv")
    probes = [(0.5, float(row["y"])) for row in ghia] + [(float(row["x"]), 0.5) for row in ghia]
    triangles = meshes.square(FOLDER / "square.msh", 0.014)
    for shape, mesh in (
        ("quadrangles", "cells = 64 64\ngrading = 2 2"),
        ("triangles", f"file = {triangles.name}"),
    ):
        for reynolds, end, limit in (100, 20, 0.02), (1000, 60, 0.03):
            case = f"[mesh]\n{mesh}\n[fluid]\nviscosity = 1/{reynolds}\n[time]\nend = {end}\n"
            report = run(
                f"cavity-{reynolds}-{shape}", case + walls(top="velocity = 1 0") + "\n[output]", probes
            )
            velocities = np.array([probe["velocity"] for probe in report["probes"]]).reshape(2, -1, 3)
            for axis, name in enumerate("uv"):
                error = max(
                    abs(velocities[axis, :, axis] - [float(row[f"{name}_re{reynolds}"]) for row in ghia])
                )
                show(f"largest error of {name}", f"{error:.4f}", f"below {limit}", bool(error < limit))


def heated() -> None:
    """In units of the free-fall time."""
    for row, end in zip(table("de-vahl-davis-1983.tsv"), (20, 40, 70, 150), strict=True):
        sides = walls(left="temperature = 0.5\nnusselt = yes", right="temperature = -0.5\nnusselt = yes")
        case = (
            f"[mesh]\ncells = 64 64\ngrading = 6 4\n[fluid]\nviscosity = sqrt(0.71/{row['ra']})\n"
            f"[temperature]\nprandtl = 0.71\ngravity = 0 -1\nexpansion = 1\n"
            f"[time]\nend = {end}\n{sides}\n[output]"
        )
        nusselt = run(f"heated-{row['ra']}", case)["nusselt"]
        compare("Nusselt number, hot wall", nusselt["left"], float(row["nu_mean"]), 1)
        compare("Nusselt number, cold wall", -nusselt["right"], float(row["nu_mean"]), 1)


def channel_case(width: float, peak: float, end: float) -> str:
    mesh = meshes.channel(FOLDER / f"channel-{width}.msh", width)
    return (
        f"[mesh]\nfile = {mesh.name}\n[fluid]\nviscosity = 0.001\n[time]\nend = {end}\n"
        f"[boundary inlet]\ntype = inflow\nvelocity = 4*{peak}*y*(0.41-y)/0.41^2, 0\n"
        "[boundary outlet]\ntype = outflow\n[boundary walls]\ntype = wall\n"
        "[boundary cylinder]\ntype = wall\nforces = yes\n"
        f"[output]\nreference_velocity = 2/3*{peak}\nreference_length = 0.1"
    )


def forces(name: str) -> np.ndarray:
    """Time, drag and lift."""
    return np.loadtxt(FOLDER / name / "forces.csv", delimiter=",", skiprows=1, usecols=(0, 4, 5), unpack=True)


def cylinder(width: float = 0.0025) -> None:
    rows = table("schaefer-turek-1996.tsv")
    fine = {
        (row["case"], row["quantity"]): float(row["fine_grid"]) for row in rows if row["fine_grid"] != "-"
    }
    front, back = run("cylinder-20", channel_case(width, 0.3, 8), [(0.15, 0.2), (0.25, 0.2)])["probes"]
    _, drag, lift = forces("cylinder-20")
    compare("drag", drag[-1], fine["2D-1", "cd"], 1)
    compare("lift", lift[-1], fine["2D-1", "cl"])
    compare("pressure difference", front["pressure"] - back["pressure"], fine["2D-1", "dp"])

    run("cylinder-100", channel_case(width, 1.5, 7))
    time, drag, lift = forces("cylinder-100")
    rises = np.flatnonzero((lift[:-1] < 0) & (lift[1:] >= 0))[-4:]
    crossings = [np.interp(0, lift[i : i + 2], time[i : i + 2]) for i in rises]
    compare("largest drag", drag[rises[0] :].max(), fine["2D-2", "cd_max"], 1)
    compare("largest lift", lift[rises[0] :].max(), fine["2D-2", "cl_max"])
    compare("Strouhal number", 0.1 / np.diff(crossings).mean(), fine["2D-2", "strouhal"], 2)


def vortex_error(name: str, mesh: str) -> tuple[float, int]:
    """Taylor and Green's decaying vortex, drifting so that convection counts; the root mean square error."""
    viscosity, end, drift = 0.05, 1, (0.5, 0.25, 0.3)
    run(
        name,
        f"[mesh]\n{mesh}\n[fluid]\nviscosity = {viscosity}\n[time]\nend = {end}\n[initial]\n"
        f"velocity = {drift[0]}+sin(x)*cos(y), {drift[1]}-cos(x)*sin(y), {drift[2]}\n[output]",
    )
    fields = meshio.read(sorted((FOLDER / name).glob("fields-*.vtu"))[-1])
    x, y, _ = (fields.points[fields.cells[0].data].mean(axis=1) - end * np.array(drift)).T
    swirl = np.c_[np.sin(x) * np.cos(y), -np.cos(x) * np.sin(y), 0 * x] * np.exp(-2 * viscosity * end)
    errors = fields.cell_data["velocity"][0] - drift - swirl
    return float(np.sqrt((errors**2).sum(axis=1).mean())), len(x)


def box(cells: int, extra: str = "") -> str:
    return f"cells = {cells} {cells} {cells}\n{PERIODIC_BOX}\n{extra}"


def tetrahedra(cells: int) -> str:
    return f"file = {meshes.periodic_cube(FOLDER / f'cube-{cells}.msh', cells).name}"


def vortex() -> None:
    families = [
        ("hexahedra", [box(n) for n in (16, 32, 64)], 1.9),
        ("cut-hexahedra", [box(n, "simplices = yes") for n in (8, 16, 32)], 1),
        ("tetrahedra", [tetrahedra(n) for n in (8, 16, 32)], 1),
    ]
    for shape, family, least in families:
        errors, cells = np.array(
            [vortex_error(f"vortex-{shape}-{i}", mesh) for i, mesh in enumerate(family)]
        ).T
        orders = -3 * np.diff(np.log(errors)) / np.diff(np.log(cells))
        show("errors", " ".join(f"{error:.3g}" for error in errors), "", None)
        show(
            "orders",
            " ".join(f"{order:.2f}" for order in orders),
            f"above {least}",
            bool(min(orders) > least),
        )


def energy() -> None:
    """Taylor and Green's three-dimensional vortex without viscosity, which soon outruns any mesh."""
    for shape, mesh in ("hexahedra", box(24)), ("tetrahedra", tetrahedra(12)):
        name = f"energy-{shape}"
        report = run(
            name,
            f"[mesh]\n{mesh}\n[fluid]\nviscosity = 0\n[time]\nend = 20\n[initial]\n"
            "velocity = sin(x)*cos(y)*cos(z), -cos(x)*sin(y)*cos(z), 0\n"
            "[output]\ninterval = 0.25\nslice = none",
        )
        ratio = report["largest_kinetic_energy"] / report["initial_kinetic_energy"]
        show("most energy over the first", f"{ratio:.6f}", "below 1.001", ratio < 1.001)
        show(
            "last energy over the first",
            f"{report['kinetic_energy'] / report['initial_kinetic_energy']:.4f}",
            "",
            None,
        )
        show("largest divergence", f"{report['divergence']:.2g}", "", None)


def main() -> None:
    cases = {case.__name__: case for case in (cavity, heated, cylinder, vortex, energy)}
    if not set(sys.argv[1:]) <= set(cases):
        sys.exit(__doc__)
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[1:] or cases:
        cases[name]()
    sys.exit(f"missed: {', '.join(misses)}" if misses else 0)


if __name__ == "__main__":
    main()
