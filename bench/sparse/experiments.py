"""Yoke against itself: formats, the device's share, overlap, and multigrid's iterations as problems grow."""

from functools import partial

from common import WORK, mpirun
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matrices import SYSTEMS, System, hxt_tetrahedra, tetrahedra
from runs import Report, median, run_yoke
from tables import duration, print_table
from turns import in_turns

SCALING_CELLS = [50_000, 200_000, 800_000, 5_000_000]


def new_plot(title: str, x_label: str, y_label: str) -> Axes:
    plot = Figure(figsize=(6.4, 4), layout="constrained").subplots()
    plot.set(title=title, xlabel=x_label, ylabel=y_label)
    plot.spines[["top", "right"]].set_visible(False)
    return plot


def save(plot: Axes, name: str) -> None:
    path, figure = WORK / f"sparse-{name}.png", plot.figure
    assert isinstance(figure, Figure)
    plot.set_ylim(0, 1.3 * plot.get_ylim()[1])  # room for the legend
    plot.legend(frameon=False, loc="upper center", ncols=2)
    figure.savefig(path, dpi=150)
    print(f"\nThe plot is {path}")


def compare_pair(
    name: str, title: str, pair: dict[str, list[str]], systems: list[System], ranks: int, turns: int
) -> None:
    """Products with each of two sets of options; the gain is the second's over the first's."""
    seconds = []
    for system in systems:
        run = partial(run_yoke, system, "spmv", launcher=mpirun(ranks))
        reports = in_turns({label: partial(run, *options) for label, options in pair.items()}, turns)
        seconds.append([median(reports[label], "seconds") for label in pair])
    names = [f"{system.title}, {system.rows:,} rows" for system in systems]
    rows = [
        [n, *map(duration, each), f"{each[0] / each[1]:.2f}"] for n, each in zip(names, seconds, strict=True)
    ]
    print_table(title, ["SpMV", *pair, "Gain"], rows)

    plot = new_plot(title, "", f"SpMV time, relative to {next(iter(pair))}")
    for side, label in enumerate(pair):
        places = [index + 0.4 * side - 0.2 for index in range(len(systems))]
        bars = plot.bar(places, [each[side] / each[0] for each in seconds], 0.38, label=label)
        plot.bar_label(bars, [duration(each[side]) for each in seconds], fontsize="small")
    plot.set_xticks(range(len(names)), [n.replace(", ", "\n") for n in names], fontsize="small")
    save(plot, name)


def formats(turns: int) -> None:
    pair = {"CSR": ["--format", "csr"], "sliced ELLPACK": ["--format", "sell"]}
    systems = [SYSTEMS[name] for name in ("tet", "grid", "elasticity")]
    compare_pair("formats", "CSR against sliced ELLPACK", pair, systems, 1, turns)


def overlap(turns: int) -> None:
    pair = {"no overlap": ["--no-overlap"], "overlap": []}
    systems = [tetrahedra(50_000), SYSTEMS["tet"]]
    compare_pair("overlap", "Overlapping the halo exchange, on 2 ranks of one node", pair, systems, 2, turns)


def device_share(device: str, emulated: bool, turns: int) -> None:
    run = partial(run_yoke, SYSTEMS["tet"], "spmv", devices=f"cpu,{device}")
    shares = list(range(0, 101, 10))
    fixed = {f"{share} %": partial(run, "--alpha", 1 - share / 100) for share in shares}
    reports = in_turns({**fixed, "Tabu": partial(run)}, turns)
    searches: list[Report] = reports.pop("Tabu")
    seconds = [median(each, "seconds") for each in reports.values()]
    choices = [(100 * (1 - search["alpha"]), search["seconds"]) for search in searches]

    title = f"Time against the share of {device}" + (", which is really the CPU" if emulated else "")
    timed = [*zip(fixed, seconds, strict=True), *((f"Tabu's choice: {s:.0f} %", time) for s, time in choices)]
    rows = [[label, duration(time), f"{time / min(seconds):.2f}"] for label, time in timed]
    print_table(title, ["The device's share", "SpMV", "× the best fixed share's time"], rows)

    plot = new_plot(title, "The device's share of the blocks, %", "SpMV time, ms")
    plot.plot(shares, [1e3 * time for time in seconds], "o-", label="fixed shares")
    found = [share for share, _ in choices], [1e3 * time for _, time in choices]
    plot.plot(*found, "*", markersize=14, label="Tabu's choice in each turn")
    save(plot, "share")


def scaling(most_rows: int) -> None:
    systems = [hxt_tetrahedra(cells) for cells in SCALING_CELLS if cells <= most_rows]
    counts = {
        ranks: [run_yoke(system, "amg", launcher=mpirun(ranks))["iterations"] for system in systems]
        for ranks in range(1, 5)
    }
    title, sizes = "Iterations of CG + multigrid on tetrahedra", [system.rows for system in systems]
    labels = [f"{ranks} rank{'s' * (ranks > 1)}" for ranks in counts]
    rows = [[f"{size:,}", *each] for size, *each in zip(sizes, *counts.values(), strict=True)]
    print_table(title, ["Rows", *labels], rows)
    with_rows = max(each[-1] / each[0] for each in counts.values())
    with_ranks = max(max(each) / each[0] for each in zip(*counts.values(), strict=True))
    print(f"\nAt worst they grow {with_rows:.2f}× with the rows, and {with_ranks:.2f}× with the ranks.")

    plot = new_plot(title, "Rows", "Iterations")
    for label, marker, iterations in zip(labels, "os^x", counts.values(), strict=True):
        plot.semilogx(sizes, iterations, f"{marker}-", label=label)
    save(plot, "scaling")
