# shellcheck shell=bash
# Builds the plugin and the simulated comparisons in build-simulation/. Part of quickstart.

# In a subshell, so that later steps still find the native StarPU.
build_simulation() (
    install_packages build-essential dpkg-dev autoconf automake libtool libtool-bin pkg-config \
        libhwloc-dev libglpk-dev libcmocka-dev libsimgrid-dev
    # Kernels never run in simulation, so a quick compilation is worth more than fast code. Without a BLAS,
    # the examples pick the same recorded timings on every machine.
    use_starpu starpu-simgrid --enable-simgrid --disable-opencl --without-fxt --enable-blas-lib=none \
        --enable-maxcpus=768 --enable-maxcudadev=8 CFLAGS=-O1 CXXFLAGS=-O1
    build_in build-simulation --enable-plugin-only ${CI:+--enable-werror}
    build_starpu_programs build-simulation cholesky lu
)

run_simulation() {
    local folder=${root:?}/build-simulation
    YOKE_TEST_SECONDS=0 YOKE_BUILD_DIR=$folder \
        tests/support/run "$folder/bench/simulate/compare" "$folder/time-against-alpha.svg"
    YOKE_TEST_SECONDS=0 YOKE_BUILD_DIR=$folder tests/support/run "$folder/bench/workgroups/compare"
    YOKE_TEST_SECONDS=0 YOKE_BUILD_DIR=$folder tests/support/run "$folder/bench/exchange/compare"
}
