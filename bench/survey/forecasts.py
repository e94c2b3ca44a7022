"""The transformers of the survey, the work in a forecast, and a timed forecast through each interface."""

import statistics
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from common import Case, mpirun, relative_error, require_below

from survey.callers import from_c, from_fortran
from survey.rows import Work

NARROW = Case(features=40, width=96, heads=3, hidden=384, layers=2, frames=3, steps=1)
STEPPING = Case(features=64, width=192, heads=6, hidden=512, layers=2, frames=8, steps=12)
MEDIUM = Case(features=128, width=256, heads=8, hidden=1024, layers=4, frames=16, steps=4)
LONG = Case(features=200, width=768, heads=12, hidden=2048, layers=3, frames=64, steps=2)
TOLERANCE, SCHEDULER = 1e-4, "hybrid-alpha"
SECONDS_A_TURN = 0.25


@dataclass
class Forecast:
    case: Case
    samples: int
    expected: np.ndarray | None = None  # or else the first answer
    repeat: int = 1

    def __str__(self) -> str:
        case, samples = self.case, f"{self.samples} sample" + "s" * (self.samples > 1)
        return f"width {case.width}, {case.heads} heads, {case.frames} frames to {case.steps}, {samples}"

    @cached_property
    def inputs(self) -> np.ndarray:
        return self.case.inputs(self.samples)

    @cached_property
    def source(self) -> Path:
        return self.case.save(self.inputs)

    @property
    def work(self) -> Work:
        """As plain products, encoding once, and with no weight skipped. Each step reads the decoder again."""
        case = self.case
        square, block, ends = case.width**2, 2 * case.width * case.hidden, case.features * case.width
        encoder = case.layers * (4 * square + block) + ends
        decoder, cross = case.layers * (6 * square + block) + 2 * ends, case.layers * 2 * square
        products = case.frames * encoder + case.steps * decoder + min(case.frames, case.steps) * cross
        pairs = case.frames**2 + case.steps * (case.frames + case.steps / 2)
        flops = 2 * self.samples * (products + case.layers * 2 * pairs * case.width)
        return Work(flops, 4 * (encoder + case.steps * decoder + cross), 4 * (encoder + decoder + cross))

    def fit_repeat(self, peer_seconds: float) -> None:
        self.repeat = min(max(5, int(2 * SECONDS_A_TURN / peer_seconds)), 5000)

    def check(self, answer: np.ndarray, author: str, tolerance: float = TOLERANCE) -> None:
        self.expected = answer if self.expected is None else self.expected
        require_below(relative_error(answer, self.expected), tolerance, f"{self}: {author}'s answer")

    def command(
        self, *options: object, ranks: int = 1, devices: str = "cpu", tolerance: float = TOLERANCE
    ) -> float:
        options = ("--devices", devices, "--repeat", self.repeat, *options)
        report = self.case.infer(self.source, *options, launcher=mpirun(ranks))
        self.check(self.case.outputs(), "Yoke", tolerance)
        return float(report["seconds"])

    def from_c(self, ranks: int = 1) -> float:
        files, numbers = [self.case.model(), self.source], (self.case.steps, self.repeat)
        answer, report = from_c("forecast", files, *numbers, ranks=ranks, scheduler=SCHEDULER)
        self.check(answer, "the C caller")
        return float(statistics.median(report["calls"]))

    def from_fortran(self) -> float:
        sizes, arrays = [*self.inputs.shape, self.case.steps, self.repeat], [self.inputs.astype(np.float64)]
        answer, report = from_fortran("forecast", sizes, arrays, self.case.model(), scheduler=SCHEDULER)
        self.check(answer.reshape(self.samples, self.case.steps, -1), "the Fortran caller")
        return float(statistics.median(report["calls"]))
