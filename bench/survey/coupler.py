"""The coupler's own work beside a copy of the field, and the coupled flow beside the plain one."""

import math
import re
import statistics
from collections.abc import Iterator

from common import BUILD, ROOT, output_of
from flow_cavity import run_case

from survey.rows import COMMAND, Row, Work, run_group


def cubes(turns: int) -> Iterator[Row]:
    """A line of coupler.c has the shape, the type, the layout and three times on one core, in ms."""
    runs = [output_of(BUILD / "bench/coupler").splitlines()[1:] for _ in range(turns)]
    for lines in zip(*runs, strict=True):
        *shape, kind, layout = re.findall(r"[\w.]+", lines[0])[:-3]
        copy, cut, put = (
            statistics.median(float(line.split()[i]) / 1e3 for line in lines) for i in (-3, -2, -1)
        )
        values, size = math.prod(map(int, shape)), 8 if kind == "double" else 4
        given, work = f"{' × '.join(shape)} {kind}s, {layout}", Work(bytes=values * (size + 4))
        for title, seconds in ("cutting cubes", cut), ("putting them back", put):
            yield Row(f"Coupler, {title}", given, "C, one core", seconds, {"memcpy": copy}, work, peers=False)


def coupled_flow(_turns: int) -> Iterator[Row]:
    """One run, in which the two take turns at each step."""
    report = run_case(ROOT / "examples/flow/stirred.ini", "--compare", "--devices", "cpu")["comparison"]
    plain = {"solving every step": report["plain_seconds"]}
    yield Row("Coupled flow", "stirred.ini", COMMAND, report["coupled_seconds"], plain, peers=False)


if __name__ == "__main__":
    run_group({"cubes": cubes, "coupled flow": coupled_flow})
