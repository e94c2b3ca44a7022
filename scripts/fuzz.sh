# shellcheck shell=bash
# Builds the parsers for libFuzzer in build-fuzz/, and fuzzes them. Part of quickstart.

build_fuzzer() {
    install_packages clang libclang-rt-dev llvm
    install_dependencies
    use_native_starpu
    # clang's pointer-overflow objects to NULL + 0, the end of an empty array. gcc's runs in the test suite.
    local checks="-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=pointer-overflow -fno-sanitize-recover=all"
    configure_in build-fuzz --without-cuda --without-opencl --without-mpi CC=clang \
        "CFLAGS=-O1 -g1 $checks -fsanitize-ignorelist=${root:?}/tests/fuzz/unchecked.txt"
    logged build-fuzz/quickstart.log make -C build-fuzz -j"${jobs:?}" fuzzer
}

# fuzz SECONDS TARGET...: each target's corpus, log and findings stay in build-fuzz/TARGET/ for the next run.
fuzz() {
    local seconds=$1 fuzzer=$root/build-fuzz/tests/fuzz/fuzzer target folder status=0
    shift
    local targets=("$@")
    [ $# -gt 0 ] || mapfile -t targets < <("$fuzzer")
    for target in "${targets[@]}"; do
        folder=$root/build-fuzz/$target
        mkdir -p "$folder/corpus"
        say "fuzzing $target for $seconds s"
        if YOKE_FUZZ_TARGET=$target YOKE_SOURCE_DIR=$root YOKE_BUILD_DIR=$root/build-fuzz YOKE_TEST_SECONDS=0 \
            tests/support/run "$fuzzer" -max_total_time="$seconds" -max_len=32768 -malloc_limit_mb=512 \
            -artifact_prefix="$folder/" "$folder/corpus" seeds >"$folder/log" 2>&1; then
            grep -E 'DONE' "$folder/log" >&2
        else
            tail -n 40 "$folder/log" >&2
            status=1
        fi
    done
    return $status
}
