"""Times `yoke spmv` and `yoke solve` beside PETSc, hypre and MKL, on the same cores, and checks answers."""

import argparse
from importlib import metadata

import experiments
from common import core_count, processor, yoke
from comparison import compare
from matrices import SYSTEMS
from peers import mkl_library

GROUPS = {"peers": list(SYSTEMS), "paper": ["formats", "share", "overlap"]}
GROUPS["all"] = [*GROUPS["peers"], *GROUPS["paper"], "scaling"]
WORKS = ["spmv", "jacobi", "amg"]
PARTS = """parts:
  tet, grid, elasticity, small   one system against the peers; "peers", the default, is all four
  formats, share, overlap        CSR against sliced ELLPACK, time against the device's share, and the halo
                                 exchange with and without overlap; "paper" is all three
  scaling                        multigrid's iterations from 50k to 5M rows, on 1 to 4 ranks
  all

The first run also generates the matrices and tries the peers' settings, which takes several minutes."""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "bench/run sparse", description=__doc__, epilog=PARTS, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "parts", nargs="*", metavar="PART", choices=[*GROUPS["all"], *GROUPS], default="peers"
    )
    parser.add_argument(
        "--only", nargs="+", choices=WORKS, default=WORKS, help="rows to time against the peers"
    )
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--retune", action="store_true", help="try the peers' settings again")
    parser.add_argument("--device", choices=["opencl", "cuda"], default="opencl", help="for share")
    parser.add_argument("--most-rows", type=int, default=5_000_000, help="for scaling")
    arguments = parser.parse_args()
    if arguments.turns < 1 or arguments.most_rows < experiments.SCALING_CELLS[0]:
        parser.error(f"--turns must be at least 1, and --most-rows {experiments.SCALING_CELLS[0]}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    named = [arguments.parts] if isinstance(arguments.parts, str) else arguments.parts
    parts = dict.fromkeys(part for name in named for part in GROUPS.get(name, [name]))
    cores = core_count()
    print(f"{processor()}, {cores} cores; PETSc {metadata.version('petsc4py')}", end="; ")
    print(f"medians of {arguments.turns} turns.")
    print("The peers get each matrix after RCM, untimed; Yoke's set-up includes its own reordering.")
    if not mkl_library():
        print("MKL is skipped: Intel does not build it for this processor.")

    for part in parts:
        if part in SYSTEMS:
            compare(SYSTEMS[part], cores, arguments.only, arguments.turns, arguments.retune)
        elif part == "formats":
            experiments.formats(arguments.turns)
        elif part == "overlap":
            experiments.overlap(arguments.turns)
        elif part == "share":
            workers = yoke("info", "--devices", arguments.device)["workers"]
            experiments.device_share(arguments.device, workers[0]["emulated"], arguments.turns)
        else:
            experiments.scaling(arguments.most_rows)


if __name__ == "__main__":
    main()
