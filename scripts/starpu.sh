# shellcheck shell=bash
# Fetches StarPU 1.4 and builds it in the cache, for systems that have none. Needs common.sh.

# Debian 12 packages StarPU 1.3, which cannot load a policy, so the source comes from Debian 13.
starpu_source=${cache:?}/starpu-source

download_starpu_source() {
    say "fetching StarPU's source package from Debian"
    newer_debian_apt "$1" deb-src source starpu ||
        die "no StarPU 1.4 and no Debian mirror found: install it, or set YOKE_STARPU_TARBALL to its source tarball"
}

fetch_starpu_source() {
    [ -d "$starpu_source" ] && return
    local folder=$cache/starpu-download tree
    rm -rf "$folder"
    mkdir -p "$folder"
    if [ -n "${YOKE_STARPU_TARBALL:-}" ]; then
        logged "$cache/starpu-source.log" tar -xf "$YOKE_STARPU_TARBALL" -C "$folder"
    else
        download_starpu_source "$folder"
    fi
    tree=$(dirname "$folder"/starpu*/configure.ac)
    [ -f "$tree/src/core/sched_policy.c" ] || die "$folder holds no StarPU source tree"
    logged "$cache/starpu-source.log" autoreconf -fi "$tree"
    mv "$tree" "$starpu_source"
    rm -rf "$folder"
}

# Patching twice changes nothing.
patch_starpu_source() {
    local cuda=$starpu_source/src/drivers/cuda
    # CUDA 13 dropped this field, with the mode that it tested for.
    sed -i 's/props\[devid\]\.computeMode == cudaComputeModeExclusive/0/' "$cuda/driver_cuda.c"
    # Linking cuBLAS costs every process 0.1 s and 100 MB, so StarPU's few calls load it when they are made.
    grep -q ON_DEMAND "$cuda/starpu_cublas.c" || sed -i -E \
        -e 's/\b(cublas(Init|Shutdown|SetKernelStream|Create|Destroy|SetStream))\(/ON_DEMAND(\1)(/' \
        -e '/^#include <cublas/a #include <dlfcn.h>\n#define TEXT(x) #x\n#define VALUE(x) TEXT(x)' \
        -e '/^#include <cublas/a #define CUBLAS_LIBRARY dlopen("libcublas.so." VALUE(CUBLAS_VER_MAJOR), RTLD_NOW)' \
        -e '/^#include <cublas/a #define ON_DEMAND(f) ((__typeof__(f) *)dlsym(CUBLAS_LIBRARY, VALUE(f)))' \
        "$cuda/starpu_cublas.c" "$cuda/starpu_cublas_v2.c"
    # A StarPU that has been moved, as in `make bundle`, would warn at each start that its sample models are gone.
    sed -i 's/_STARPU_MSG("Warning: directory <%s> as set %s does not/_STARPU_DISP("Warning: directory <%s> as set %s does not/' \
        "$starpu_source/src/core/perfmodel/perfmodel.c"
}

# use_starpu NAME OPTION...: builds StarPU once per set of options, and points pkg-config at it.
use_starpu() {
    local name=$1
    shift
    local options=(--disable-static --disable-build-doc --disable-build-examples --disable-build-tests
        --disable-starpufft --disable-socl --disable-starpupy --disable-fortran --disable-hip
        --disable-mlr --disable-mpi --disable-glpk --disable-papi --disable-full-gdb-information "$@")
    local prefix
    prefix=$cache/$name-$(echo "${options[*]}" | cksum | cut -d' ' -f1)
    if [ ! -f "$prefix/complete" ]; then
        fetch_starpu_source
        patch_starpu_source
        say "building StarPU in $prefix (once; about three minutes on two cores)"
        rm -rf "$prefix.build" "$prefix.log"
        mkdir -p "$prefix.build"
        logged "$prefix.log" env -C "$prefix.build" "$starpu_source/configure" --prefix="$prefix" "${options[@]}"
        logged "$prefix.log" make -C "$prefix.build" -j"${jobs:?}"
        logged "$prefix.log" make -C "$prefix.build" install
        rm -rf "$prefix.build"
        touch "$prefix/complete"
    fi
    export PKG_CONFIG_PATH=$prefix/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
}

# The StarPU that real runs use: the system's if it has one, else ours with FxT, OpenCL and CUDA.
use_native_starpu() {
    pkg-config --exists starpu-1.4 && return
    local nvcc name=starpu cuda=(--disable-cuda)
    if nvcc=$(PATH=$PATH:/usr/local/cuda/bin command -v nvcc); then
        name=starpu-cuda
        # Yoke uses neither cuSPARSE nor cuSOLVER, and loading them would slow every start.
        cuda=("--with-cuda-dir=$(dirname "$(dirname "$nvcc")")"
            ac_cv_lib_cusparse_cusparseCreate=no ac_cv_lib_cusolver_cusolverDnCreate=no)
    else
        say "nvcc was not found, so this build has no CUDA"
    fi
    use_starpu "$name" --with-fxt --enable-maxcpus=256 "${cuda[@]}"
}
