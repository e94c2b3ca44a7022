"""Prints the benchmarks' Markdown tables."""

from collections.abc import Iterable, Sequence


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 0.9995 else (1e3, "ms") if seconds >= 0.9995e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_table(
    title: str, heads: Sequence[str], rows: Iterable[Sequence[object]] = (), text_columns: int = 1
) -> None:
    """More rows may follow from print_row."""
    print(f"\n## {title}\n")
    print_row(*heads)
    print("|---" * text_columns + "|--:" * (len(heads) - text_columns) + "|", flush=True)
    for row in rows:
        print_row(*row)
