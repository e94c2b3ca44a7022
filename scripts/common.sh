# shellcheck shell=bash
# What every set-up script needs: the cache folder, messages and Debian packages.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${YOKE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/yoke}
jobs=$(nproc)
export root cache jobs

say() { printf 'yoke: %s\n' "$*" >&2; }

die() {
    say "$@"
    exit 1
}

# logged FILE COMMAND...: runs a long step quietly, and shows the end of its log if it fails.
logged() {
    local log=$1
    shift
    mkdir -p "$(dirname "$log")"
    "$@" >>"$log" 2>&1 && return
    tail -n 40 "$log" >&2
    die "'$*' failed; the whole log is $log"
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# install_packages NAME...: installs the Debian packages that are missing.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        say "this is not a Debian system; assuming that the equivalents of these are installed: $*"
        return
    fi
    local package missing=()
    for package in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    say "installing with apt-get: ${missing[*]}"
    logged "$cache/apt.log" as_root apt-get update
    logged "$cache/apt.log" as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y --no-install-recommends "${missing[@]}"
}

# Prints the address that this system's apt fetches Debian from, or fails.
debian_mirror() {
    command -v apt-get >/dev/null || return
    # shellcheck disable=SC2016 # $(REPO_URI) is apt's syntax
    local query=(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Identifier: Packages')
    [ -n "$("${query[@]}")" ] || logged "$cache/apt.log" as_root apt-get update
    "${query[@]}" | sed -n 1p | grep .
}

# private_apt SUITE FOLDER deb|deb-src [-oOPTION...] ARGUMENT...: runs apt-get in FOLDER, with a private source list
# and index, so that the system's apt set-up stays as it is. Fails if apt knows no Debian mirror.
private_apt() {
    local suite=$1 folder=$2 type=$3 mirror
    shift 3
    mirror=$(debian_mirror) || return
    mkdir -p "$folder/lists/partial"
    echo "$type [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
        >"$folder/sources.list"
    local apt=(env -C "$folder" apt-get "-oDir::Etc::SourceList=$folder/sources.list"
        -oDir::Etc::SourceParts=- "-oDir::State::Lists=$folder/lists"
        -oDir::Cache::pkgcache= -oDir::Cache::srcpkgcache=)
    while [[ $1 = -o* ]]; do apt+=("$1") && shift; done
    logged "$cache/apt.log" "${apt[@]}" update
    logged "$cache/apt.log" "${apt[@]}" "$@"
}

# The same on Debian 13.
newer_debian_apt() { private_apt trixie "$@"; }

# python_environment NAME REQUIREMENTS: keeps the virtual environment $cache/NAME in step with the file.
python_environment() {
    local folder=$cache/$1 requirements=$2
    cmp -s "$requirements" "$folder/requirements.txt" && return
    install_packages python3 python3-venv
    say "installing into $folder: $(grep -v '^#' "$requirements" | xargs)"
    logged "$folder.log" python3 -m venv "$folder"
    logged "$folder.log" "$folder/bin/pip" install -r "$requirements"
    cp "$requirements" "$folder/requirements.txt"
}

# conda_environment NAME PACKAGES: keeps $cache/NAME in step with the file, which lists conda-forge's packages.
conda_environment() {
    local folder=$cache/$1 packages=$2 installer
    cmp -s "$packages" "$folder/packages.txt" && return
    installer=$(command -v micromamba || command -v mamba || command -v conda) ||
        die "$packages needs micromamba, mamba or conda: install one of them"
    say "installing from conda-forge into $folder: $(grep -v '^#' "$packages" | xargs)"
    rm -rf "${folder:?}"
    logged "$folder.log" "$installer" create -y -p "$folder" --override-channels -c conda-forge --file "$packages"
    cp "$packages" "$folder/packages.txt"
}
