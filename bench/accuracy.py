"""Compares `yoke infer` with PyTorch in float64, for each size, sample count, set of devices and policy."""

import argparse
import itertools

import numpy as np
import tbl_transformer
import torch
from common import Case, relative_error

CASES = {"odd": Case(features=21, width=72, heads=3, hidden=100, layers=2, frames=7, steps=4), "full": Case()}
TOLERANCE = 1e-4


def reference(case: Case, inputs: np.ndarray) -> np.ndarray:
    """The authors' loop, which shares none of Yoke's shortcuts."""
    model = tbl_transformer.load(case.model()).double()
    forecast = tbl_transformer.Forecast(model, case.steps, encode_once=False)
    with torch.inference_mode():
        return torch.cat([forecast(part) for part in torch.from_numpy(inputs).double().split(250)]).numpy()


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run accuracy", description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--samples", nargs="+", type=int, default=[0, 1, 7, 1000])
    parser.add_argument("--devices", nargs="+", default=["cpu", "opencl", "cpu,opencl"])
    parser.add_argument("--schedulers", nargs="+", default=["hybrid-alpha", "lws", "dmda"])
    arguments = parser.parse_args()

    print("| Model | Devices | Policy | Samples | Worst sample's error | Samples by device |")
    print("|---|---|---|--:|--:|---|")
    failures = 0
    for name in arguments.cases:
        case = CASES[name]
        inputs = case.inputs(max(1, *arguments.samples))
        expected = reference(case, inputs)
        runs = itertools.product(arguments.devices, arguments.schedulers, arguments.samples)
        for devices, scheduler, samples in runs:
            actual, report = case.forecast(inputs[:samples], "--devices", devices, scheduler=scheduler)
            error = relative_error(actual, expected[:samples])
            failures += not error < TOLERANCE or report["scheduler"] != scheduler
            shares = ", ".join(f"{device} {count}" for device, count in report["samples"].items() if count)
            row = [name, devices, report["scheduler"], samples, f"{error:.1e}", shares]
            print("|", " | ".join(map(str, row)), "|", flush=True)
    if failures:
        raise SystemExit(f"{failures} runs were off by more than {TOLERANCE:g}, or ran another policy")


if __name__ == "__main__":
    main()
