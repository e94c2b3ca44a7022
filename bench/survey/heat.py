"""HEInex on other frame sizes and widths, against PyTorch, and the simulation that makes its data."""

import statistics
from collections.abc import Iterator
from functools import partial

import heat
import heat_peer
import numpy as np
import torch
from common import core_count, yoke
from heat_runs import FOLDER, frames_of, generate, network_flops
from turns import Contenders, in_turns, median_call, medians, seconds_of

from survey.rows import COMMAND, HAS_TWO_CORES, TWO_RANKS, Job, Row, Work, run_group, split

EPOCHS = 3
# Rows, columns and width, and then the simulations, each of which gives eight training samples on average.
CASES = {
    (12, 12, 4): 400,
    (12, 12, 16): 400,
    (12, 12, 64): 40,
    (37, 53, 4): 40,
    (37, 53, 16): 40,
    (37, 53, 64): 6,
    (256, 256, 4): 6,
    (256, 256, 16): 5,
}
ON_TWO_RANKS = (37, 53, 16)


def described(rows: int, columns: int, width: int) -> str:
    return f"{rows} × {columns}, width {width}"


def training(case: heat.Case, shape: tuple[int, int, int], turns: int, avx2: bool = False) -> Iterator[Row]:
    """It leaves a trained model for `prediction`."""
    loss = case.first_loss()
    peer, label = heat.best_training(case, loss), ", AVX2" * avx2
    rates: Contenders = {"PyTorch" + label: partial(heat.peer_rate, peer, 1), COMMAND + label: case.rate}
    if shape == ON_TWO_RANKS and HAS_TWO_CORES and not avx2:
        rates[TWO_RANKS] = partial(case.rate, ranks=2)
        rates["PyTorch DDP"] = partial(heat.distributed_rate, case, 2, case.first_loss(ranks=2))
    seconds = {name: 1 / rate for name, rate in medians(rates, turns).items()}
    own, others = split(seconds, [name for name in rates if name.startswith(COMMAND)])
    work = Work(network_flops(*shape)[1])
    for name, each in own.items():
        yield Row("Heat training, a sample", described(*shape), name, each, others, work, avx2=avx2)


def prediction(case: heat.Case, shape: tuple[int, int, int], turns: int) -> Row:
    """From frames in memory to the flux in memory. Yoke's is a process's first call, and the peer is warm."""
    source = case.data / "train-temperature.npy"
    triples = np.load(source)
    peers = [partial(heat_peer.prediction(case.trained, last), triples) for last in (True, False)]
    expected, _ = (peer() for peer in peers)
    best = min(peers, key=seconds_of)

    def ours() -> float:
        options = ["-o", FOLDER / "flux.npy", "--devices", "cpu"]
        seconds: float = yoke("heat", "predict", case.trained, source, *options)["seconds"]
        heat.check_flux(expected)
        return seconds

    own, others = split(
        medians({"PyTorch": partial(median_call, best, 0.1), COMMAND: ours}, turns), [COMMAND]
    )
    work = Work(len(triples) * network_flops(*shape)[0])
    return Row(
        "Heat prediction", f"{described(*shape)}, {len(triples)} samples", COMMAND, own[COMMAND], others, work
    )


def case_of(shape: tuple[int, int, int]) -> heat.Case:
    torch.set_num_threads(core_count())
    return heat.Case(frames_of(*shape[:2], CASES[shape]), shape[2], "cpu", EPOCHS)


def network(shape: tuple[int, int, int], turns: int) -> Iterator[Row]:
    case = case_of(shape)
    yield from training(case, shape, turns)
    yield prediction(case, shape, turns)


def simulation(rows: int, columns: int, count: int, turns: int) -> Iterator[Row]:
    """At its limit, each of a frame's four stages would read and write each cell once."""
    run = partial(
        generate, FOLDER / "generated", "--rows", rows, "--columns", columns, "--simulations", count
    )
    reports = in_turns({COMMAND: run}, turns)[COMMAND]
    foil = 8 * 5 * rows * columns
    work = Work(bytes=count * reports[0]["frames"] * 4 * 2 * foil, footprint=foil)
    seconds = statistics.median(report["seconds"] for report in reports)
    yield Row("Heat generation", f"{rows} × {columns}, {count} simulations", COMMAND, seconds, work=work)


if __name__ == "__main__":
    jobs: dict[str, Job] = {"{}x{}, width {}".format(*shape): partial(network, shape) for shape in CASES}
    jobs["generate 37x53"] = partial(simulation, 37, 53, 40)
    jobs["generate 256x256"] = partial(simulation, 256, 256, 3)
    run_group(jobs)
