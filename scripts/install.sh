# shellcheck shell=bash
# Installs Yoke with whatever quickstart built for it, so that the cache and the checkout can go. Part of quickstart.

# copy_starpu FROM PREFIX: StarPU's library does not care where it lies, but its tools and text files name the place.
copy_starpu() {
    local from=$1 prefix=$2 stage=${root:?}/build-install/starpu file
    say "copying StarPU to $prefix"
    install_packages patchelf
    rm -rf "$stage"
    mkdir -p "$stage"
    cp -R "$from"/{bin,include,lib,share} "$stage"
    rm "$stage"/lib/*.la
    while read -r file; do
        if grep -qI . "$file"; then
            FROM=$from TO=$prefix perl -pi -e 's/\Q$ENV{FROM}/$ENV{TO}/g' "$file"
        elif [[ $file = "$stage"/bin/* ]]; then
            patchelf --set-rpath "$(patchelf --print-rpath "$file" | sed "s|$from/lib|\$ORIGIN/../lib|")" "$file"
        fi
    done < <(grep -rlF "$from" "$stage")
    # New files, so that running jobs keep the old ones.
    cp -R --remove-destination "$stage"/* "$prefix"
}

install_into() {
    local prefix starpu
    prefix=$(env -C "${caller_folder:?}" realpath -ms -- "$1")
    [[ $prefix =~ ^[[:alnum:]/._+@~-]+$ ]] ||
        die "'$prefix' has a space or a sign that libtool and pkg-config cannot take: choose another folder"
    { mkdir -p "$prefix" && [ -w "$prefix" ]; } || die "cannot write in $prefix: choose another folder"
    use_dependencies
    starpu=$(pkg-config --variable=prefix starpu-1.4)
    if [ -f "$starpu/complete" ]; then
        copy_starpu "$starpu" "$prefix"
        export PKG_CONFIG_PATH=$prefix/lib/pkgconfig:$PKG_CONFIG_PATH
    fi
    if [[ ${onnx_options[*]} = *"=$(realpath "${cache:?}")/onnxruntime" ]]; then
        mkdir -p "$prefix/lib/yoke"
        cp -R --remove-destination "$cache/onnxruntime" "$prefix/lib/yoke"
        onnx_options=("--with-onnxruntime=$prefix/lib/yoke/onnxruntime")
    fi
    build_in build-install "--prefix=$prefix" "${onnx_options[@]}"
    logged build-install/quickstart.log make -C build-install install
    say "installed in $prefix. To use it:"
    printf '    export %s=%s\n' PATH "$prefix/bin:\$PATH" \
        PKG_CONFIG_PATH "$prefix/lib/pkgconfig:\$PKG_CONFIG_PATH" >&2
}

make_bundle() {
    build
    install_packages patchelf
    logged build/quickstart.log make -C build -j"${jobs:?}" bundle
    say "the bundle is $(ls build/yoke-*-bundle.tar.gz)"
}
