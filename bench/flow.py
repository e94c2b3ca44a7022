"""Times `yoke flow` and OpenFOAM's icoFoam on the lid-driven cavity: same mesh, end time and error.

The error is the root mean square of the velocity's distance from a reference, in lid speeds, over blocks of
two cells a side. The reference is extrapolated from Yoke's answers on this mesh and a finer one. Yoke has its
defaults. icoFoam has one or two ranks, whichever is faster, and the fastest settings found whose error is at
most 10 % above Yoke's; --tune varies them.
"""

import argparse
import statistics
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import meshio
import numpy as np
from common import mpirun, processor, require_below
from flow_cavity import FOLDER, Cavity, last_fields, run_case
from flow_foam import PRESSURE_SOLVERS, TIME_SCHEMES, Foam, Settings

ALLOWANCE = 1.1
FINER = 1.5


@dataclass(frozen=True)
class Size:
    cavity: Cavity
    settings: Settings
    repeat: int


SIZES = {
    "10k": Size(Cavity(2, 100, 0.001, 10), Settings(steps=680), repeat=5),
    "500k": Size(Cavity(3, 80, 0.001, 1), Settings(steps=48), repeat=3),
    "mixed": Size(Cavity(3, 36, 0.005, 2, mixed=True), Settings(steps=42), repeat=3),
}


def run_yoke(cavity: Cavity, *options: str, ranks: int = 1) -> tuple[float, np.ndarray, dict[str, Any]]:
    """The whole command's seconds, the final velocity, and the report."""
    case = cavity.case_file()
    start = time.perf_counter()
    report = run_case(case, *options, launcher=mpirun(ranks))
    seconds = time.perf_counter() - start
    return seconds, np.concatenate(meshio.read(last_fields(case)).cell_data["velocity"]), report


def in_blocks(cavity: Cavity, velocity: np.ndarray) -> np.ndarray:
    """The means over the cavity's blocks, from its own mesh or a finer one."""
    if cavity.mixed:
        velocity = cavity.in_boxes(velocity)
    dimensions, blocks = cavity.dimensions, cavity.side // 2
    width = round(len(velocity) ** (1 / dimensions)) // blocks
    return velocity.reshape((blocks, width) * dimensions + (3,)).mean(axis=tuple(range(1, 2 * dimensions, 2)))


def distance(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.sum((first - second) ** 2, axis=-1))))


def find_reference(cavity: Cavity) -> np.ndarray:
    """Richardson's extrapolation, of second order, from two meshes of boxes. It is kept for later runs."""
    boxes = replace(cavity, mixed=False)
    path = FOLDER / f"{boxes.name}-reference.npy"
    if not path.exists():
        meshes = boxes, replace(boxes, side=round(FINER * cavity.side))
        coarse, fine = (in_blocks(boxes, run_yoke(mesh)[1]) for mesh in meshes)
        np.save(path, fine + (fine - coarse) / (FINER**2 - 1))
    return np.load(path)


def check_answers(cavity: Cavity, ours: np.ndarray, theirs: np.ndarray, reference: np.ndarray) -> None:
    """Only on boxes do the two schemes err alike, so that their answers are nearer than the mesh's error."""
    if cavity.mixed:
        require_below(distance(ours, reference), ALLOWANCE * distance(theirs, reference), "Yoke's velocity")
    else:
        require_below(distance(ours, theirs), distance(ours, reference), "Yoke's velocity, beside icoFoam's,")


def foam_case(cavity: Cavity) -> Foam:
    return Foam(cavity, FOLDER / f"{cavity.name}-foam")


def variations(best: Settings) -> Iterator[Settings]:
    yield best
    yield replace(best, correctors=best.correctors + 1)
    yield from (replace(best, steps=round(best.steps * factor)) for factor in (0.5, 0.85))
    yield from (replace(best, scheme=scheme) for scheme in TIME_SCHEMES if scheme != best.scheme)
    yield from (replace(best, solver=solver) for solver in PRESSURE_SOLVERS if solver != best.solver)
    yield from (replace(best, reduction=best.reduction**power) for power in (0.5, 2))
    yield replace(best, velocity_reduction=10 * best.velocity_reduction)
    yield from (replace(best, tolerance=best.tolerance * factor) for factor in (0.1, 10))


def with_faster_ranks(size: Size, foam: Foam) -> Size:
    choices = [replace(size.settings, ranks=ranks) for ranks in (1, 2)]
    return replace(size, settings=min(choices, key=lambda settings: foam.run(settings)[0]))


def tune(size: Size, foam: Foam, reference: np.ndarray, error: float) -> None:
    print("  seconds  error over Yoke's")
    for settings in variations(size.settings):
        try:
            seconds, velocity = foam.run(settings)
            ratio = distance(in_blocks(size.cavity, velocity), reference) / error
            print(f"  {seconds:7.2f}  {ratio:6.4g}  {settings}", flush=True)
        except subprocess.CalledProcessError:
            print(f"  {'failed':>15}  {settings}", flush=True)


def print_shares(report: dict[str, Any]) -> None:
    kernels, stepping = report["kernel_seconds"], report["seconds"] - report["setup_seconds"]
    shares = ", ".join(
        f"{name} {100 * kernels[name.lower()] / stepping:.0f} %" for name in ("SpMV", "AXPY", "dot")
    )
    print(f"  of Yoke's time after set-up, waiting for each kernel: {shares}")


def compare(size: Size, repeat: int, foam: Foam, reference: np.ndarray) -> None:
    ours, theirs = [], []
    for _ in range(repeat):
        seconds, velocity, report = run_yoke(size.cavity)
        ours.append(seconds)
        seconds, their_velocity = foam.run(size.settings)
        theirs.append(seconds)
    answers = [in_blocks(size.cavity, field) for field in (velocity, their_velocity)]
    error, their_error = (distance(answer, reference) for answer in answers)
    print(f"  {'':8} {'seconds':>8} {'range':>14} {'steps':>6} {'error':>9}")
    for name, times, steps, miss in (
        ("Yoke", ours, report["steps"], error),
        ("icoFoam", theirs, size.settings.steps, their_error),
    ):
        span = f"{min(times):.2f} to {max(times):.2f}"
        print(f"  {name:8} {statistics.median(times):8.2f} {span:>14} {steps:6} {miss:9.2e}")
    ratio, setup = statistics.median(theirs) / statistics.median(ours), report["setup_seconds"]
    print(f"  Yoke is {ratio:.2f} times as fast; the target is 3")
    print(f"  the answers are {distance(*answers):.2e} apart; Yoke's set-up took {setup:.2f} s")
    print(f"  icoFoam had {size.settings}")
    if not error / ALLOWANCE <= their_error <= error * ALLOWANCE:
        print("  the errors are not alike, so this is no fair comparison: try --tune")
    check_answers(size.cavity, answers[0], answers[1], reference)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, help="only this one")
    parser.add_argument("--repeat", type=int, choices=range(1, 100), metavar="N", help="runs of each program")
    parser.add_argument("--tune", action="store_true", help="vary icoFoam's settings one by one instead")
    arguments = parser.parse_args()
    print(processor())
    for size in [SIZES[arguments.size]] if arguments.size else SIZES.values():
        cavity = size.cavity
        cells, reynolds = cavity.cells, 1 / cavity.viscosity
        print(
            f"\n{cells:,} cells in {cavity.dimensions}D, Re {reynolds:g}, to t = {cavity.end:g}", flush=True
        )
        foam = foam_case(cavity)
        size = with_faster_ranks(size, foam)
        _, velocity, profile = run_yoke(cavity, "--profile")
        reference = find_reference(cavity)
        if arguments.tune:
            tune(size, foam, reference, distance(in_blocks(cavity, velocity), reference))
            continue
        compare(size, arguments.repeat or size.repeat, foam, reference)
        print_shares(profile)


if __name__ == "__main__":
    main()
