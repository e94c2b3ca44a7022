#!/usr/bin/env bash
# The `check` script of `make bundle`: tries Yoke on this node's GPU.
set -uo pipefail
bundle=$(dirname "$(realpath "$0")")

usage() {
    cat <<USAGE
usage: check [--device cuda|opencl|cpu] [PART...]
  tests      the test cases for the device
  sanitizer  those on one rank, under compute-sanitizer
  infer      the transformer beside PyTorch
  sparse     products and solves beside cuSPARSE and CuPy
  heat       training beside PyTorch
By default it does them all, on CUDA. The last three need a python3 with PyTorch, safetensors, SciPy and CuPy.
Logs go to ./yoke-check. It exits with status 1 if a part fails or cannot run.
USAGE
}

device=cuda
if [ "${1:-}" = --device ]; then
    device=${2:-}
    shift 2
fi
[ $# -gt 0 ] || set -- tests sanitizer infer sparse heat
if ! [[ "$device $* " =~ ^(cuda|opencl|cpu)\ ((tests|sanitizer|infer|sparse|heat)\ )+$ ]]; then
    usage >&2
    exit 2
fi

logs=$PWD/yoke-check
mkdir -p "$logs" || exit
export PATH=$bundle/bin:$PATH YOKE_SOURCE_DIR=$bundle/source YOKE_BUILD_DIR=$bundle/build
if ldd "$bundle/bin/yoke" | grep -q 'not found'; then
    export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$bundle/lib/spare
fi
yoke info --devices "$device" || exit

# run_cases FOLDER [WRAPPER...]: runs each program that has cases for the device.
run_cases() {
    local folder=$logs/$1 program log result
    shift
    rm -rf "$folder" && mkdir "$folder"
    for program in "$bundle"/build/tests/{conv/test_device,{infer,onnx,energy,coupler,flow}/test_*,sparse/test_{kernels,solvers},train/test_*devices}; do
        grep -qsw "$device" "$program" || continue
        log=$folder/$(basename "$(dirname "$program")")-$(basename "$program")
        result=PASS
        YOKE_TEST_FILTER="*$device*" YOKE_TEST_WRAPPER="$*" "$YOKE_SOURCE_DIR/tests/support/run" "$program" \
            >"$log.log" 2>&1 || result=FAIL
        grep -q 'Running 0 test' "$log.log" || echo ":test-result: $result" >"$log.trs"
    done
    "$YOKE_SOURCE_DIR/tests/support/summary" "$folder"
}

benchmark() {
    YOKE_BENCH_DIR=${TMPDIR:-/tmp}/yoke-bench-$UID PYTHONPATH=$YOKE_SOURCE_DIR/bench${PYTHONPATH:+:$PYTHONPATH} \
        PYTHONDONTWRITEBYTECODE=1 python3 -u "$YOKE_SOURCE_DIR/bench/$1" "${@:2}"
}

run_part() {
    case $1,$device in
    tests,*) run_cases tests ;;
    sanitizer,cuda)
        YOKE_TEST_RANKS=1 run_cases sanitizer compute-sanitizer --target-processes all --error-exitcode 1 \
            --report-api-errors no
        ;;
    infer,cuda) benchmark infer.py --device cuda --samples 1 256 8192 --turns 1 ;;
    sparse,cuda) benchmark sparse/gpu.py --turns 1 ;;
    heat,cuda) benchmark heat.py --device cuda --quick ;;
    *) echo "left out: this part is for CUDA" ;;
    esac
}

status=0
for part in "$@"; do
    printf '\n# %s (at %d s)\n\n' "$part" "$SECONDS"
    run_part "$part" 2>&1 | tee "$logs/$part.txt" || status=1
done
exit $status
