"""Prints the survey's table from a file of JSON lines: rows, measured limits and failures."""

import json
import sys
from pathlib import Path
from typing import Any

from tables import duration, print_table

from survey.rows import Row, Work

HEADS = ["Feature", "Input", "Interface", "Yoke", "Best peer", "Its figure", "Ratio", "Limit", "Share"]


class Limits:
    """The best of each figure, over the runs of limits.c."""

    def __init__(self, lines: list[dict[str, Any]]) -> None:
        self.peaks: dict[int, float] = {}  # by the floats in a vector
        self.bandwidths: dict[int, float] = {}  # by the bytes that are read again and again
        for line in lines:
            table, key = (self.peaks, "lanes") if "lanes" in line else (self.bandwidths, "footprint")
            table[line[key]] = max(table.get(line[key], 0), line["rate"])

    def bandwidth(self, footprint: float) -> float:
        """The best for any data of at least half this size, so that the limit errs on the fast side."""
        footprint = min(footprint, max(self.bandwidths))
        return max(rate for size, rate in self.bandwidths.items() if 2 * size > footprint)

    def seconds(self, row: Row) -> tuple[float, str]:
        peak = self.peaks[8 if row.avx2 else max(self.peaks)]
        reading = row.work.bytes / self.bandwidth(row.work.footprint or row.work.bytes)
        return max((row.work.flops / peak, "arithmetic"), (reading, "bytes"))

    def __str__(self) -> str:
        peaks = (f"{rate / 1e9:.0f} GFLOP/s in {32 * lanes} bits" for lanes, rate in self.peaks.items())
        sizes = sorted(self.bandwidths)[::3]
        rates = (f"{self.bandwidths[size] / 1e9:.0f} GB/s from {size / 2**20:g} MiB" for size in sizes)
        return f"All cores together multiply and add at {' and '.join(peaks)}, and read {', '.join(rates)}."


def ratio(row: Row) -> float:
    """Above 1, Yoke is ahead."""
    return min(row.others.values()) / row.ours


def figure(row: Row, value: float) -> str:
    return duration(value) if row.unit == "seconds" else f"{value / 1e6:.0f} MB"


def cells(row: Row, limits: Limits) -> list[str]:
    against, bound = ["", "", ""], ["", ""]
    if row.others:
        best = min(row.others, key=row.others.__getitem__)
        against = [best if row.peers else f"({best})", figure(row, row.others[best]), f"{ratio(row):.2f}"]
    seconds, kind = limits.seconds(row)
    if seconds:
        share = 100 * seconds / row.ours
        bound = [f"{duration(seconds)}, {kind}", f"{share:.0f} %" if share >= 1 else f"{share:.1g} %"]
    return [row.feature, row.input, row.interface, figure(row, row.ours), *against, *bound]


def print_worst_first(title: str, rows: list[Row]) -> None:
    if rows:
        print(f"\n## {title}\n")
    for row in sorted(rows, key=ratio):
        print(f"- {ratio(row):.2f}: {row.feature}; {row.input}; {row.interface}")


def main() -> None:
    lines = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
    limits = Limits([line for line in lines if "rate" in line])
    rows = [Row(**line | {"work": Work(**line["work"])}) for line in lines if "feature" in line]
    print(limits, "A name in brackets is no peer, but a target or Yoke itself.")
    print_table("The survey", HEADS, (cells(row, limits) for row in rows), text_columns=3)
    compared = [row for row in rows if row.others]
    print_worst_first("Against peers, worst first", [row for row in compared if row.peers])
    print_worst_first("Against targets and Yoke itself, worst first", [r for r in compared if not r.peers])
    if failed := [line["failed"] for line in lines if "failed" in line]:
        print("\nFailed, with rows missing:", "; ".join(failed))
        sys.exit(1)


if __name__ == "__main__":
    main()
