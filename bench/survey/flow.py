"""The cavity against icoFoam, as whole commands, and the writing of its fields against meshio."""

import itertools
import os
import statistics
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import flow
import meshio
from common import require_below
from flow_cavity import Cavity, last_fields, run_case
from turns import Contenders, in_turns, medians, seconds_of

from survey.callers import scratch
from survey.rows import COMMAND, HAS_TWO_CORES, TWO_RANKS, Job, Row, Work, run_group, split

SMALL_CELLS = 50_000  # below this, icoFoam may be faster on one rank
LARGE_CELLS = 100_000  # above this, Yoke runs as one process only, to keep the survey short


def work_of(cavity: Cavity, report: dict[str, Any]) -> Work:
    """Only the products: one a stage for each component, and three in each of the pressure's iterations."""
    product = cavity.cells * (10 * (2 * cavity.dimensions + 1) + 16)
    products = cavity.dimensions * report["stages"] + 3 * report["pressure_iterations"]
    return Work(bytes=products * product, footprint=3 * product)


def cavity_pair(size: flow.Size, turns: int) -> Iterator[Row]:
    cavity = size.cavity
    foam, reference = flow.foam_case(cavity), flow.find_reference(cavity)
    ours = {COMMAND: partial(flow.run_yoke, cavity)}
    if HAS_TWO_CORES and cavity.cells < LARGE_CELLS:
        ours[TWO_RANKS] = partial(flow.run_yoke, cavity, ranks=2)
    counts = [1] if not HAS_TWO_CORES else [1, 2] if cavity.cells < SMALL_CELLS else [2]
    theirs = {f"icoFoam, -n {n}": partial(foam.run, replace(size.settings, ranks=n)) for n in counts}
    results: dict[str, list[Any]] = in_turns({**ours, **theirs}, turns)
    answers = {name: flow.in_blocks(cavity, each[-1][1]) for name, each in results.items()}
    for own, peer in itertools.product(ours, theirs):
        flow.check_answers(cavity, answers[own], answers[peer], reference)
        allowed = flow.ALLOWANCE * flow.distance(answers[own], reference)
        require_below(flow.distance(answers[peer], reference), allowed, f"the velocity of {peer}")
    times = {name: statistics.median(result[0] for result in each) for name, each in results.items()}
    seconds, others = split(times, ours)
    cells = "hexahedra and prisms" if cavity.mixed else f"cells in {cavity.dimensions}D"
    for name, each in seconds.items():
        report = results[name][-1][2]
        given = f"{cavity.cells:,} {cells}, {report['steps']} steps"
        yield Row("Flow, whole process", given, name, each, others, work_of(cavity, report))


def writing(turns: int) -> Iterator[Row]:
    """Yoke's time is the difference between a run that writes after each step and one that writes once."""
    steps, cavity = 16, Cavity(3, 48, 0.01, 1 / 16)
    step = cavity.end / steps

    def stepping_seconds(interval: float) -> float:
        output = f"interval = {interval}\ncheckpoint_interval = {cavity.end}"
        report = run_case(cavity.case_file(f"step = {step}", output))
        return float(report["seconds"] - report["setup_seconds"])

    stepping_seconds(cavity.end)
    path, copy = last_fields(cavity.case_file()), scratch("fields.vtu")
    fields, size = meshio.read(path), path.stat().st_size

    def write_and_sync() -> None:
        meshio.write(copy, fields, compression=None)
        with copy.open() as file:
            os.fsync(file)

    contenders: Contenders = {
        COMMAND: lambda: (stepping_seconds(step) - stepping_seconds(cavity.end)) / (steps - 1),
        "meshio": partial(seconds_of, write_and_sync),
    }
    own, others = split(medians(contenders, turns), [COMMAND])
    given = f"{cavity.cells:,} cells, {size / 1e6:.0f} MB"
    yield Row("Writing a flow's fields", given, COMMAND, own[COMMAND], others, Work(bytes=2 * size))


if __name__ == "__main__":
    jobs: dict[str, Job] = {f"cavity {name}": partial(cavity_pair, size) for name, size in flow.SIZES.items()}
    run_group(jobs | {"writing": writing})
