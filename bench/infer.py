"""Times `yoke infer` beside PyTorch and ONNX Runtime on the same cores, in turns, and checks the answers."""

import argparse
import copy
import os
import statistics
from collections.abc import Callable
from dataclasses import fields
from functools import partial

import numpy as np
import tbl_transformer
import torch
from common import Case, core_count, processor, relative_error, require_below, yoke
from turns import median_call

Peer = Callable[[np.ndarray], np.ndarray]
LOOP, ONCE, ONNX = "PyTorch, authors' loop", "PyTorch, encoding once", "ONNX Runtime"
SECONDS_A_TURN = 1.0
TOLERANCE, LOW_TOLERANCE = 1e-4, 2e-2


def torch_peer(forecast: torch.nn.Module, device: str, precision: str = "full") -> Peer:
    dtype = torch.bfloat16 if precision == "bfloat16" else torch.float32
    forecast = forecast if dtype == torch.float32 else copy.deepcopy(forecast).to(dtype)

    def run(inputs: np.ndarray) -> np.ndarray:
        torch.set_float32_matmul_precision("high" if precision == "tf32" else "highest")
        with torch.inference_mode():
            return forecast(torch.from_numpy(inputs).to(device).to(dtype)).float().cpu().numpy()

    return run


def onnx_peer(forecast: torch.nn.Module, case: Case, cores: int) -> Peer:
    import onnxruntime  # a GPU node need not have it

    print(f"ONNX Runtime {onnxruntime.__version__}\n")
    path = case.path(".onnx")
    if not path.exists():
        example = (torch.from_numpy(case.inputs(3)),)
        samples = ({0: torch.export.Dim("samples")},)
        torch.onnx.export(
            forecast, example, path, input_names=["frames"], dynamic_shapes=samples, verbose=False
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run(None, {"frames": inputs})[0]


def make_peers(case: Case, cores: int, device: str) -> dict[str, Peer]:
    torch.set_num_threads(cores)
    model = tbl_transformer.load(case.model()).to(device)
    once = tbl_transformer.Forecast(model, case.steps, encode_once=True)
    peers = {
        LOOP: torch_peer(tbl_transformer.Forecast(model, case.steps, encode_once=False), device),
        ONCE: torch_peer(once, device),
    }
    return peers | ({ONNX: onnx_peer(once, case, cores)} if device == "cpu" else {})


def time_peer(peer: Peer, inputs: np.ndarray) -> float:
    return median_call(partial(peer, inputs), SECONDS_A_TURN)


def compare(case: Case, peers: dict[str, Peer], samples: int, turns: int, device: str) -> dict[str, float]:
    """Samples a second for each, as the median over the turns."""
    inputs = case.inputs(samples)
    ours, _ = case.forecast(inputs, "--devices", device)
    for name, peer in peers.items():
        require_below(relative_error(ours, peer(inputs)), TOLERANCE, f"Yoke's forecast, beside {name}'s,")
    seconds: dict[str, list[float]] = {name: [] for name in ["Yoke", *peers]}
    for _ in range(turns):
        for name, peer in peers.items():
            seconds[name].append(time_peer(peer, inputs))
        seconds["Yoke"].append(time_yoke(case, inputs, device, min(seconds[ONCE])))
    return {name: samples / statistics.median(values) for name, values in seconds.items()}


def time_yoke(case: Case, inputs: np.ndarray, devices: str, rough_seconds: float) -> float:
    repeat = max(11, int(2 * SECONDS_A_TURN / rough_seconds))
    return float(case.forecast(inputs, "--devices", devices, "--repeat", repeat)[1]["seconds"])


def print_hybrid(case: Case, gpu_rates: dict[int, float]) -> None:
    """Eq. 14 of the inference paper: at best, the two sides' rates add up."""
    cpu_rate = 1024 / time_yoke(case, case.inputs(1024), "cpu", 1)
    top_rate = max(gpu_rates.values())
    print(f"\nThe cores alone do {cpu_rate:.0f} samples/s.\n")
    print("| Samples | CPUs + GPU | × the GPU alone | Eq. 14 |\n|--:|--:|--:|--:|")
    for samples, gpu_rate in gpu_rates.items():
        rate = samples / time_yoke(case, case.inputs(samples), "cpu,cuda", samples / gpu_rate)
        print(
            f"| {samples} | {rate:.1f} | {rate / gpu_rate:.3f} | {1 + cpu_rate / top_rate:.3f} |", flush=True
        )


def time_precisions(case: Case, inputs: np.ndarray, device: str, repeat: int) -> dict[str, float]:
    """Seconds a call, at each precision that the device offers."""
    options = ["--steps", case.steps, "--devices", device, "--repeat", repeat]
    rows = yoke("precision", case.model(), case.save(inputs), *options)["results"]
    return {row["precision"]: row["seconds"] for row in rows}


def compare_precisions(case: Case, peers: dict[str, Peer], samples: int, turns: int, device: str) -> None:
    """`peers` has one for each precision. The errors are against the one for full precision."""
    inputs = case.inputs(samples)
    expected = peers["full"](inputs)
    for peer in set(peers.values()):
        peer(inputs)  # its first call at a size chooses kernels
    ours, theirs = [], []
    for _ in range(turns):
        peer_seconds = {peer: time_peer(peer, inputs) for peer in dict.fromkeys(peers.values())}
        theirs.append({precision: peer_seconds[peer] for precision, peer in peers.items()})
        repeat = min(max(5, int(SECONDS_A_TURN / theirs[-1]["full"])), 1000)
        ours.append(time_precisions(case, inputs, device, repeat))
    rates = {name: samples / statistics.median(turn[name] for turn in ours) for name in peers}
    for precision, rate in rates.items():
        peer_rate = samples / statistics.median(turn[precision] for turn in theirs)
        actual, _ = case.forecast(inputs, "--devices", device, "--precision", precision)
        error = relative_error(actual, expected)
        print(
            f"| {samples} | {precision} | {rate:.1f} | {rate / rates['full']:.2f} | {peer_rate:.1f} | "
            f"{rate / peer_rate:.2f} | {error:.1e} |",
            flush=True,
        )
        require_below(error, TOLERANCE if precision == "full" else LOW_TOLERANCE, f"Yoke in {precision}")


def print_precisions(case: Case, cores: int, sample_counts: list[int], turns: int, device: str) -> None:
    offered = list(time_precisions(case, case.inputs(1), device, 1))
    once = tbl_transformer.Forecast(
        tbl_transformer.load(case.model()).to(device), case.steps, encode_once=True
    )
    if device == "cpu":
        name, peers = f"{ONNX}, float32", dict.fromkeys(offered, onnx_peer(once, case, cores))
    else:
        name = f"{ONCE}, same precision"
        peers = {precision: torch_peer(once, device, precision) for precision in offered}
    print(f"| Samples | Precision | Yoke | × full | {name} | × the peer | Worst sample's error |")
    print("|--:|---" + "|--:" * 5 + "|")
    for samples in sample_counts:
        compare_precisions(case, peers, samples, turns, device)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run infer", description=__doc__)
    for field in fields(Case):
        parser.add_argument(f"--{field.name}", type=int, default=field.default)
    parser.add_argument("--samples", type=int, nargs="+", default=[1, 16, 256])
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--precisions", action="store_true", help="time the lower precisions instead")
    arguments = parser.parse_args()
    case = Case(**{field.name: getattr(arguments, field.name) for field in fields(Case)})

    # One thread a core, as Yoke has; PEER_THREADS tries another number.
    cores = int(os.environ.get("PEER_THREADS", core_count()))
    print(f"{case}\n{processor()}, {cores} cores; PyTorch {torch.__version__}", end="")
    print(f"; samples/s, median of {arguments.turns} turns\n")
    if arguments.precisions:
        print_precisions(case, cores, arguments.samples, arguments.turns, arguments.device)
        return
    peers = make_peers(case, cores, arguments.device)
    print("| Samples | Yoke |", " | ".join(peers), "| × the loop | × the best peer |")
    print("|--:" * (len(peers) + 4) + "|")
    our_rates = {}
    for samples in arguments.samples:
        rates = compare(case, peers, samples, arguments.turns, arguments.device)
        ours, best = rates["Yoke"], max(rates[name] for name in peers)
        our_rates[samples] = ours
        cells = [f"{rate:.1f}" for rate in rates.values()] + [
            f"{ours / rates[LOOP]:.2f}",
            f"{ours / best:.2f}",
        ]
        print(f"| {samples} |", " | ".join(cells), "|", flush=True)
    if arguments.device == "cuda":
        print_hybrid(case, our_rates)


if __name__ == "__main__":
    main()
