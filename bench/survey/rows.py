"""A row of the survey, and the command line that all groups share."""

import argparse
import json
import os
import re
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field

COMMAND, TWO_RANKS = "command", "command, 2 ranks"
HAS_TWO_CORES = len(os.sched_getaffinity(0)) > 1  # or else the rows for two ranks are left out


@dataclass(frozen=True)
class Work:
    """The least that a job must do, which gives its limit."""

    flops: float = 0  # in float32, at two a multiply-add
    bytes: float = 0
    footprint: float = 0  # the distinct ones among those bytes, if it passes over them more than once


@dataclass(frozen=True)
class Row:
    feature: str
    input: str
    interface: str
    ours: float
    others: dict[str, float] = field(default_factory=dict)  # of which the table shows the best
    work: Work = Work()
    peers: bool = True  # or else the others are a target, or Yoke itself in another setting
    unit: str = "seconds"  # or bytes
    avx2: bool = False  # the limit is that of AVX2


# Takes the number of turns.
Job = Callable[[int], Iterable[Row]]


def split(seconds: Mapping[str, float], ours: Iterable[str]) -> tuple[dict[str, float], dict[str, float]]:
    """Yoke's figures, and the others'."""
    own = {name: seconds[name] for name in ours}
    return own, {name: value for name, value in seconds.items() if name not in own}


def run_group(jobs: Mapping[str, Job]) -> None:
    """A job that fails, or whose answer is wrong, is recorded as such, and the others still run."""
    parser = argparse.ArgumentParser("bench/run survey [GROUP...]")
    parser.add_argument("rows", help=argparse.SUPPRESS)
    parser.add_argument("--turns", type=int, choices=range(1, 100), metavar="N", default=3)
    parser.add_argument("--only", type=re.compile, default="")
    parser.add_argument("--commands", action="store_true")
    arguments = parser.parse_args()
    if arguments.commands:
        os.environ["YOKE_BENCH_VERBOSE"] = "1"
    with open(arguments.rows, "a") as file:
        for name in filter(arguments.only.search, jobs):
            start = time.perf_counter()
            try:
                for row in jobs[name](arguments.turns):
                    print(json.dumps(asdict(row)), file=file, flush=True)
            except (Exception, SystemExit):
                traceback.print_exc()
                print(json.dumps({"failed": name}), file=file, flush=True)
            print(f"  {name}: {time.perf_counter() - start:.0f} s", file=sys.stderr)
