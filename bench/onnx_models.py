"""Times ONNX models through Yoke against ONNX Runtime's own C API and Python package, on the same cores.

The peer is tuned first. "One call" gives it all samples at once, with its best pool and memory setting.
"By hand" also cuts the samples into the best batches, and in C may run them on threads of its own.
"""

import argparse
import itertools
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
from common import BUILD, ROOT, output_of, processor, yoke
from turns import in_turns

MODELS = ROOT / "tests/onnx/data"
CORES = len(os.sched_getaffinity(0))
TUNING_SAMPLES = 65536
Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Settings:
    threads: int = 0
    callers: int = 1
    batch: int = 1 << 40
    pattern: bool = True


class Case:
    """A model, its inputs, and the answers of ONNX Runtime's Python package."""

    def __init__(self, name: str, samples: int, folder: Path) -> None:
        self.model, self.samples, self.folder = MODELS / f"{name}.onnx", samples, folder
        self.repeat = 5000 if samples == 1 else 3 if samples <= TUNING_SAMPLES else 1
        session = onnxruntime.InferenceSession(self.model)
        random = np.random.default_rng(0)
        self.inputs: Arrays = {
            port.name: random.integers(10, size=samples)
            if "int" in port.type
            else random.standard_normal((samples, *port.shape[1:]), np.float32)
            for port in session.get_inputs()
        }
        pieces = [session.run(None, self.cut(self.inputs, first, 4096)) for first in range(0, samples, 4096)]
        self.expected: Arrays = {
            port.name: np.concatenate(parts)
            for port, parts in zip(session.get_outputs(), zip(*pieces, strict=True), strict=True)
        }
        for port, values in self.inputs.items():
            np.save(self.file(port), values)

    @staticmethod
    def cut(arrays: Arrays, first: int, count: int) -> Arrays:
        return {port: values[first : first + count] for port, values in arrays.items()}

    def file(self, port: str) -> Path:
        return self.folder / f"{port}-{self.samples}.npy"

    def check(self, outputs: Arrays) -> None:
        for port, expected in self.expected.items():
            if expected.dtype.kind == "i":  # a near tie may round either way
                right = np.count_nonzero(outputs[port] != expected) <= self.samples // 100000
            else:
                right = np.abs(outputs[port] - expected).max() <= 1e-5 * np.abs(expected).max()
            if not right:
                raise SystemExit(f"{self.model.name}: the output '{port}' is wrong")

    def through_files(self, run: Callable[[], float]) -> float:
        for port, values in self.expected.items():
            np.save(self.file(port), np.full_like(values, -1))
        seconds = run()
        self.check({port: np.load(self.file(port)) for port in self.expected})
        return seconds

    def in_c(self, settings: Settings) -> float:
        numbers = [
            self.repeat,
            settings.threads,
            settings.callers,
            settings.batch,
            int(settings.pattern),
            len(self.inputs),
        ]
        files = [word for port in [*self.inputs, *self.expected] for word in (port, self.file(port))]
        program = BUILD / "bench/onnx_call"
        return self.through_files(lambda: float(output_of(program, self.model, *numbers, *files)))

    def in_command(self) -> float:
        words = [*map(self.file, self.inputs), *(f"--output={self.file(port)}" for port in self.expected)]
        words += ["--devices=cpu", f"--repeat={max(self.repeat, 3)}"]
        return self.through_files(lambda: yoke("infer", self.model, *words)["seconds"])

    def in_python(self, settings: Settings) -> float:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.enable_mem_pattern = settings.threads, settings.pattern
        session = onnxruntime.InferenceSession(self.model, options)
        outputs = {port: np.full_like(values, -1) for port, values in self.expected.items()}
        bindings = []
        for first in range(0, self.samples, settings.batch):
            bindings.append(session.io_binding())
            for port, values in self.cut(self.inputs, first, settings.batch).items():
                bindings[-1].bind_cpu_input(port, values)
            for port, values in self.cut(outputs, first, settings.batch).items():
                bindings[-1].bind_output(port, "cpu", 0, values.dtype, values.shape, values.ctypes.data)
        times = []
        for _ in range(self.repeat + 2):
            start = time.perf_counter()
            for binding in bindings:
                session.run_with_iobinding(binding)
            times.append(time.perf_counter() - start)
        self.check(outputs)
        return statistics.median(times[2:])


def contenders(case: Case, trial: Case) -> dict[str, Callable[[], float]]:
    """Tunes the peer on `trial`, the same model with fewer samples."""
    pools = sorted({1, CORES})
    patterns = (True, False) if case is trial else (False,)  # one saves microseconds, and doubles the memory
    whole = min(
        (Settings(threads, pattern=pattern) for threads in pools for pattern in patterns), key=trial.in_c
    )
    found: dict[str, Callable[[], float]] = {
        "Yoke, C": partial(case.in_c, Settings()),
        "yoke infer": case.in_command,
        f"C, one call ({whole.threads} threads)": partial(case.in_c, whole),
    }
    if case.samples == 1:
        return {**found, "Python, one call": partial(case.in_python, whole)}
    batches = (96, 384, 1536, 6144, 24576)
    splits = sorted({(CORES, 1), (1, CORES)})
    in_c = min(
        (Settings(*split, batch) for split, batch in itertools.product(splits, batches)), key=trial.in_c
    )
    in_python = min((Settings(CORES, 1, batch) for batch in batches), key=trial.in_python)
    return {
        **found,
        f"C, by hand ({in_c.batch} a batch, {'pool' if in_c.callers == 1 else 'own threads'})": partial(
            case.in_c, in_c
        ),
        f"Python, by hand ({in_python.batch} a batch)": partial(case.in_python, in_python),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["mlp", "cnn", "two"])
    parser.add_argument("--samples", nargs="+", type=int, default=[1, 1_000_000])
    parser.add_argument("--turns", type=int, default=3)
    arguments = parser.parse_args()
    needed = max(arguments.samples) * 12e3 if "cnn" in arguments.models else 0
    if needed > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
        parser.error(f"one call on the CNN takes the peer up to {needed / 1e9:.0f} GB: use fewer --samples")
    print(f"{processor()}, {CORES} cores, ONNX Runtime {onnxruntime.__version__}\n")
    print("| Model | Samples | Through | Median call | Range | Over Yoke's |\n|---|---|---|---|---|---|")
    for name, samples in itertools.product(arguments.models, arguments.samples):
        with tempfile.TemporaryDirectory() as folder:
            case = Case(name, samples, Path(folder))
            runs = contenders(
                case, case if samples <= TUNING_SAMPLES else Case(name, TUNING_SAMPLES, Path(folder))
            )
            turns = in_turns(runs, arguments.turns)
        scale, unit = (1e6, "µs") if samples == 1 else (1e3, "ms")
        ours = statistics.median(turns["Yoke, C"])
        for label, times in turns.items():
            middle = statistics.median(times)
            figures = f"{middle * scale:.2f} {unit} | {min(times) * scale:.2f}–{max(times) * scale:.2f}"
            print(f"| {name} | {samples} | {label} | {figures} | {middle / ours:.2f}× |", flush=True)


if __name__ == "__main__":
    main()
