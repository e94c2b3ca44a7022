#!/usr/bin/env bash
# Forecasts a generated velocity field on the CPUs and a device together. Needs a build.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/common.sh

yoke=$root/build/apps/yoke
folder=build/demo
mkdir -p "$folder"
cd "$folder"
show() {
    printf '\n$ yoke %s\n' "$*"
    "$yoke" "$@"
}
# The policy starts from nothing, so that you can watch it learn.
export STARPU_SCHED=${STARPU_SCHED:-hybrid-alpha} YOKE_SCHED_STATE=off

if "$yoke" info | grep -qE '^(cuda|opencl)'; then
    cubes=12 sizes=() devices=()
else
    say "there is no GPU here, so PoCL, an OpenCL driver for the CPU, stands in for one, with a small model"
    cubes=7 sizes=(--width 256 --heads 4 --layers 2) devices=(--devices "cpu,opencl")
fi
say "generating a velocity field of $((8 * cubes))³ cells at five times, in $folder/"
"$root/build/examples/velocity_field" field.npy "$cubes"
show model -o model.safetensors "${sizes[@]}"
say "the weights are untrained; the first call includes compiling the device's kernels"
show infer model.safetensors field.npy -o forecast.npy --repeat 10 "${devices[@]}"

if [ ${#sizes[@]} -gt 0 ]; then
    say "and now the full TBL-Transformer (178 million weights), on the CPUs alone"
    "$root/build/examples/velocity_field" field.npy 4
    show model -o model.safetensors
    show infer model.safetensors field.npy -o forecast.npy --repeat 3
fi
rm model.safetensors
