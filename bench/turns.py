"""Times contenders in turns, so that a drift in the machine's speed affects all alike."""

import statistics
import time
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result")
Contenders = dict[str, Callable[[], float]]
Jobs = Mapping[str, Callable[[], object]]
SPIN_SECONDS = 0.3  # that PyTorch's and ONNX Runtime's threads stay busy after a call


def in_turns(contenders: Mapping[Key, Callable[[], Result]], turns: int) -> dict[Key, list[Result]]:
    results: dict[Key, list[Result]] = {name: [] for name in contenders}
    for _ in range(turns):
        for name, run in contenders.items():
            results[name].append(run())
    return results


def medians(contenders: Mapping[Key, Callable[[], float]], turns: int) -> dict[Key, float]:
    return {name: statistics.median(results) for name, results in in_turns(contenders, turns).items()}


def seconds_of(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def timed(jobs: Jobs) -> Contenders:
    return {name: partial(seconds_of, job) for name, job in jobs.items()}


def median_call(call: Callable[[], object], seconds_in_all: float) -> float:
    """Repeats a peer's call in this process, and waits for its threads to sleep."""
    seconds, end = [], time.perf_counter() + seconds_in_all
    while True:
        seconds.append(seconds_of(call))
        if time.perf_counter() >= end:
            break
    time.sleep(SPIN_SECONDS)
    return statistics.median(seconds)
