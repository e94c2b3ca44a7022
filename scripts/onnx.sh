# shellcheck shell=bash
# Puts ONNX Runtime in the cache, for systems that have none. Needs common.sh.

# Its makers' Python package has the fastest build of the library, but no header; Debian 13 has that. A library
# serves the C interface of every earlier release, so the two need not match.
fetch_onnxruntime() (
    local prefix=$1 folder=$1.download log=${cache:?}/onnxruntime.log
    say "fetching ONNX Runtime into $prefix: its makers' library with pip, and Debian's header"
    rm -rf "$folder"
    mkdir -p "$folder"/prefix/{include,lib}
    trap 'rm -rf "$folder"' EXIT
    python3 -m pip --version >/dev/null 2>&1 || install_packages python3-pip
    logged "$log" python3 -m pip install --target "$folder" --no-deps --no-compile --only-binary :all: \
        --retries 1 'onnxruntime>=1.21'
    logged "$log" mv "$folder"/onnxruntime/capi/libonnxruntime.so.1.* "$folder/prefix/lib/libonnxruntime.so.1"
    newer_debian_apt "$folder" deb download libonnxruntime-dev ||
        die "apt knows no Debian mirror to take ONNX Runtime's header from"
    logged "$log" dpkg-deb -x "$folder"/libonnxruntime-dev_*.deb "$folder"
    logged "$log" mv "$folder/usr/include/onnxruntime" "$folder/prefix/include"
    logged "$log" mv -T "$folder/prefix" "$prefix"
)

# Sets onnx_options to what configure needs to be told.
use_onnxruntime() {
    local prefix=${YOKE_ONNXRUNTIME_DIR:-${cache:?}/onnxruntime}
    onnx_options=()
    [ -z "${YOKE_ONNXRUNTIME_DIR:-}" ] && pkg-config --atleast-version=1.21 libonnxruntime && return
    if [ -n "${YOKE_ONNXRUNTIME_DIR:-}" ] || [ -d "$prefix" ] || fetch_onnxruntime "$prefix"; then
        # shellcheck disable=SC2034 # quickstart uses it
        onnx_options=("--with-onnxruntime=$(realpath -m "$prefix")")
    else
        say "going on without ONNX Runtime, so this build runs no .onnx files; docs/onnx.md has other ways to add it"
    fi
}
