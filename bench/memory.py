"""Measures the memory that the TBL-Transformer takes on one node, by the number of ranks."""

import subprocess
import time
from pathlib import Path

from common import YOKE, Case

SAMPLES_A_RANK = 256


def held_bytes(process: int) -> int:
    """The proportional set size of a process and its children, so that a shared page counts once."""
    try:
        rollup = Path(f"/proc/{process}/smaps_rollup").read_text().split()
        lists = [path.read_text() for path in Path(f"/proc/{process}/task").glob("*/children")]
        own = 1024 * int(rollup[rollup.index("Pss:") + 1])
    except (OSError, ValueError):  # it has just ended
        return 0
    return own + sum(held_bytes(int(child)) for child in " ".join(lists).split())


def peak_bytes(case: Case, ranks: int, samples: int, repeat: int) -> int:
    source, target = case.save(case.inputs(samples)), case.path(".out.npy")
    launcher = ["mpirun", "--oversubscribe", "-n", str(ranks)]
    options = ["--devices", "cpu", "--cores", "1", "--repeat", str(repeat), "--json"]
    command = [*launcher, str(YOKE), "infer", str(case.model()), str(source), "-o", str(target), *options]
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as job:
        while job.poll() is None:
            peak = max(peak, held_bytes(job.pid))
            time.sleep(0.05)
    if job.returncode != 0:
        raise SystemExit(job.returncode)
    return peak


def main() -> None:
    tiny, full = Case(features=4, width=8, heads=1, hidden=8, layers=1), Case()
    weights = full.model().stat().st_size
    print(f"Peak MB in all, with {SAMPLES_A_RANK} samples a rank. The file has {weights / 1e6:.0f} MB.\n")
    print("| Ranks | With a tiny model | With the TBL-Transformer | Beyond those two, for each rank |")
    print("|--:|--:|--:|--:|")
    for ranks in (1, 2, 4):
        idle, busy = peak_bytes(tiny, ranks, ranks, 2000), peak_bytes(full, ranks, SAMPLES_A_RANK * ranks, 2)
        print(
            f"| {ranks} | {idle / 1e6:.0f} | {busy / 1e6:.0f} | {(busy - idle - weights) / ranks / 1e6:.0f} |"
        )


if __name__ == "__main__":
    main()
