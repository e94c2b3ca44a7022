#!/usr/bin/env bash
# Packs a build, its tests and the libraries that they load into an archive that runs from any folder.
# `make bundle` runs it in the build folder: bundle.sh SOURCE NAME STARPU_PREFIX CUDA_LIBDIR ONNXRUNTIME PROGRAM...
set -euo pipefail
source=$1 name=$2 starpu=$3 cuda_libdir=$4 onnxruntime=$5
shift 5
command -v patchelf >/dev/null || { echo "make bundle needs patchelf: install it" >&2 && exit 1; }

# These must match the node's kernel, C library or GPU driver.
from_node='^(ld-linux|lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s)\.|lib(cuda|cublas|nvrtc|nvidia))'
# These load plugins of their own version, so the node's come first.
spare='^lib(mpi|open-|event|pmix|OpenCL)'

rm -rf "$name"
mkdir -p "$name"/{bin,lib/spare,source/tests}

# place FILE PATH: a copy without debugging information, which finds lib/ from where it lies.
place() {
    local up
    up=$(realpath -m --relative-to="$(dirname "$name/$2")" "$name/lib")
    install -D -s "$1" "$name/$2"
    patchelf --set-rpath "\$ORIGIN/$up${cuda_libdir:+:$cuda_libdir}" "$name/$2"
}

# place_program FILE PATH: with the libraries that it loads.
place_program() {
    local library path
    place "$1" "$2"
    while read -r library _ path _; do
        [[ $library =~ $from_node ]] && continue
        [[ $library =~ $spare ]] && library=spare/$library
        [ -e "$name/lib/$library" ] || place "$path" "lib/$library"
    done < <(LD_LIBRARY_PATH=$PWD/.libs ldd "$1" | grep ' => /')
}

# Libtool leaves a script in place of a program that uses its libraries.
binary_of() { echo "$(dirname "$1")/.libs/$(basename "$1")"; }

place_program "$(binary_of apps/yoke)" bin/yoke
[ ! -x "$starpu/bin/starpu_fxt_tool" ] || place_program "$starpu/bin/starpu_fxt_tool" bin/starpu_fxt_tool
for program in "$@"; do
    [ ! -e "$(binary_of "$program")" ] || place_program "$(binary_of "$program")" "build/$program"
done
# Yoke loads it by name where the path that it was configured with leads nowhere.
[ "$onnxruntime" = no ] || install "$onnxruntime" "$name/lib/libonnxruntime.so.1"
install apps/yoke-export "$name/bin"
ln -s libyoke.so.0 "$name/lib/libyoke.so"
ln -s libyoke-sched.so.0 "$name/lib/libyoke-sched.so"
ln -s ../bin "$name/build/apps"
ln -s ../lib "$name/build/.libs"

cp -R "$source"/{include,docs,LICENSE} "$name"
cp src/fortran/yoke.f90 "$name/include/yoke"
install -D -m 644 -t "$name/share/man/man1" man/yoke.1
if [ -e libyoke-fortran.a ]; then
    install -m 644 libyoke-fortran.a "$name/lib"
    install -D -m 644 -t "$name/lib/yoke/fortran" yoke*.mod
fi
mkdir "$name/lib/pkgconfig"
# shellcheck disable=SC2016 # pkg-config expands these
sed 's|^prefix=.*|prefix=${pcfiledir}/../..|; s|^libdir=.*|libdir=${prefix}/lib|; s|^includedir=.*|includedir=${prefix}/include|' \
    yoke.pc >"$name/lib/pkgconfig/yoke.pc"
tar -C "$source" -c --exclude='*.mk' --exclude=__pycache__ examples --exclude='*.[ch]' tests bench |
    tar -C "$name/source" -x
ln -s ../build "$name/source/build"
install "$source/scripts/check-node.sh" "$name/check"
tar -czf "$name.tar.gz" "$name"
rm -rf "$name"
du -h "$name.tar.gz"
