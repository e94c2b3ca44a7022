# shellcheck shell=bash
# The long checks of a release, each as a new user would meet it. Part of quickstart.

verify_parts=(dist tarball clone bundle bare no-mpi no-opencl no-cuda aarch64 debian)
scratch=${cache:?}/verify

verify() {
    local part
    for part in "$@"; do
        [[ " ${verify_parts[*]} " = *" $part "* ]] || die "no check is called '$part': there are ${verify_parts[*]}"
    done
    [ $# -gt 0 ] || set -- "${verify_parts[@]}"
    install_dependencies
    install_packages git cmake man-db locales
    for part in "$@"; do
        say "checking: $part"
        ("verify_${part//-/_}")
        say "passed: $part"
    done
}

empty_folder() {
    rm -rf "${1:?}"
    mkdir -p "$1"
}

make_tarball() {
    build
    logged build/quickstart.log make -C build dist
    tarball=$(realpath build/yoke-*[0-9].tar.gz)
}

verify_dist() {
    make_tarball
    if comm -23 <(git ls-files | grep -v '^\.' | sort) <(tar -tf "$tarball" | cut -d/ -f2- | sort) | grep .; then
        die "the files above are missing from make dist"
    fi
    logged build/quickstart.log make -C build distcheck
}

# install_and_use FOLDER: installs from the only tree in FOLDER, removes that tree, and tests what is left.
install_and_use() {
    local test=tests/install/test_install prefix
    prefix=$(mktemp -d)
    env -C "$1"/* ./quickstart install "$prefix"
    rm -rf "${1:?}"
    if grep -rlIF "$cache" "$prefix" ||
        grep -lF -e "$cache/starpu" -e "$cache/onnxruntime" "$prefix"/lib/libyoke*.so ||
        { ldd "$prefix"/bin/* "$prefix"/lib/*.so 2>&1 || true; } | grep -F "$cache"; then
        die "the installation still needs $cache"
    fi
    build
    logged build/quickstart.log make -C build $test
    env -u PKG_CONFIG_PATH YOKE_TEST_PREFIX="$prefix" YOKE_SOURCE_DIR="${root:?}" YOKE_BUILD_DIR="$root/build" \
        tests/support/run build/$test
    rm -rf "$prefix"
}

verify_tarball() {
    empty_folder "$scratch/tarball"
    (make_tarball && tar -xf "$tarball" -C "$scratch/tarball")
    install_and_use "$scratch/tarball"
}

verify_clone() {
    empty_folder "$scratch/clone"
    git clone -q "file://$root" "$scratch/clone/yoke"
    install_and_use "$scratch/clone"
}

verify_bundle() {
    local archive
    make_bundle
    archive=$(realpath build/yoke-*-bundle.tar.gz)
    [ "$(stat -c %s "$archive")" -lt 60000000 ] || die "the bundle is larger than 60 MB"
    empty_folder "$scratch/bundle"
    tar -xf "$archive" -C "$scratch/bundle"
    env -C "$scratch/bundle" "$scratch"/bundle/*/check --device cpu
    rm -rf "$scratch/bundle"
}

# test_variant NAME OPTION...
test_variant() {
    build_in "build-$1" --enable-werror "${@:2}"
    check_in "build-$1" 1
    tests/support/summary "build-$1"
}

# use_bare_starpu NAME OPTION...: the smallest StarPU. Its own speed does not matter here.
use_bare_starpu() {
    use_starpu "$@" --without-fxt --disable-cuda --disable-opencl --enable-blas-lib=none --enable-maxcpus=256 CFLAGS=-O1
}

verify_bare() {
    use_bare_starpu starpu-bare
    test_variant bare --without-{mpi,metis,fortran,onnxruntime}
}

# shellcheck disable=SC2154 # use_dependencies sets onnx_options
verify_without() {
    use_dependencies
    test_variant "no-$1" "${onnx_options[@]}" "--without-$1"
}
verify_no_mpi() { verify_without mpi; }
verify_no_opencl() { verify_without opencl; }
verify_no_cuda() { verify_without cuda; }

# Unpacks Debian's arm64 libraries in a folder, without installing them.
make_sysroot() {
    local apt=$1.apt package
    [ ! -d "$1" ] || return 0
    empty_folder "$apt"
    mkdir -p "$apt/archives/partial"
    private_apt bookworm "$apt" deb -oAPT::Architecture=arm64 -oAPT::Architectures=arm64 -oDir::State::status=/dev/null \
        "-oDir::Cache::archives=$apt/archives" install -y --download-only --no-install-recommends \
        lib{hwloc,glpk,jansson,csv,png,tiff,cmocka,inih,muparser}-dev
    rm "$apt"/archives/libc6{,-dev}_*.deb # the cross compiler has its own
    for package in "$apt"/archives/*.deb; do dpkg-deb -x "$package" "$apt/root"; done
    mv "$apt/root" "$1"
    rm -rf "$apt"
}

verify_aarch64() {
    local host=aarch64-linux-gnu sysroot=$cache/sysroot-arm64 test
    local tests=(tests/conv/test_cpu tests/infer/test_forecast tests/sparse/test_{kernels,solvers} tests/train/test_network)
    local libraries=$sysroot/usr/lib/$host:$sysroot/lib/$host
    install_packages "gcc-$host" "g++-$host" libc6-dev-arm64-cross qemu-user
    make_sysroot "$sysroot"
    export PKG_CONFIG_PATH='' PKG_CONFIG_LIBDIR=$sysroot/usr/lib/$host/pkgconfig:$sysroot/usr/share/pkgconfig
    export CPPFLAGS="-idirafter $sysroot/usr/include -idirafter $sysroot/usr/include/$host"
    export LDFLAGS="-L$sysroot/usr/lib/$host -Wl,-rpath-link,$libraries"
    use_bare_starpu starpu-aarch64 --host=$host
    build_in build-aarch64 --host=$host --enable-werror --without-{mpi,metis,fortran,onnxruntime}
    logged build-aarch64/quickstart.log make -C build-aarch64 -j"${jobs:?}" "${tests[@]}"
    export QEMU_LD_PREFIX=/usr/$host QEMU_SET_ENV=LD_LIBRARY_PATH=$root/build-aarch64/.libs:$libraries
    # A program under qemu cannot start itself again, so each is told that it is its one rank already.
    for test in "${tests[@]}"; do
        YOKE_TEST_LAUNCHED=yes YOKE_TEST_WRAPPER=qemu-aarch64 YOKE_TEST_SECONDS=0 YOKE_SOURCE_DIR=$root \
            YOKE_BUILD_DIR=$root/build-aarch64 tests/support/run "build-aarch64/${test%/*}/.libs/${test##*/}"
    done
}

# in_root FOLDER COMMAND: the mounts exist only for the command, so removing the folder later is safe.
in_root() {
    # shellcheck disable=SC2016 # the inner shell expands these
    as_root unshare --mount --propagation private sh -ec '
        for system in proc sys dev; do mount --rbind "/$system" "$0/$system"; done
        unset PKG_CONFIG_PATH LD_LIBRARY_PATH XDG_CACHE_HOME YOKE_CACHE YOKE_DATA TMPDIR
        HOME=/root PATH=/usr/sbin:/usr/bin chroot "$0" sh -ec "$1"' "$1" "$2"
}

make_debian_root() {
    local mirror
    install_packages debootstrap
    mirror=$(debian_mirror) || die "apt knows no Debian mirror"
    as_root rm -rf --one-file-system "$1"
    logged "$scratch/debian.log" as_root debootstrap --variant=minbase bookworm "$1" "$mirror"
    # The site's names and certificates, which any of its machines would have.
    as_root cp -RL --parents /etc/hosts /usr/local/share/ca-certificates "$1"
}

copy_checkout() {
    as_root mkdir -p "$1"
    git ls-files -z | tar --null -T - -c | as_root tar -x -C "$1"
}

verify_debian() {
    local debian=$scratch/debian
    make_debian_root "$debian"
    copy_checkout "$debian/root/yoke"
    in_root "$debian" 'cd /root/yoke && ./quickstart demo && ./quickstart test'
    as_root rm -rf --one-file-system "$debian"
}
