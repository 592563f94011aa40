# shellcheck shell=bash
# Sourced by the other scripts: installs what is missing, and builds.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${OPCORE_BUILD_DIR:-$root/build}
conda_folder=${XDG_CACHE_HOME:-$HOME/.cache}/opcore/conda-forge

# The Debian packages of one or more groups in scripts/packages.txt.
packages_of() {
  local group
  for group in "$@"; do
    sed -n "s/^$group: *//p" "$root/scripts/packages.txt"
  done | tr ' ' '\n'
}

install_packages() {
  local package missing=() sudo=()
  if ! grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release; then
    echo "This is not Debian 12, so nothing is installed for you. These are needed (Debian's names):" >&2
    packages_of "$@" | xargs | fold -s >&2
    return
  fi
  for package in $(packages_of "$@"); do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing: ${missing[*]}" >&2
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" </dev/null >&2
}

# Programs that Debian 12 lacks come from conda-forge, if micromamba is there to fetch them.
# Arguments are PROGRAM or PROGRAM=PACKAGE. Each gets an environment of its own, since one may need
# an older Python than another has brought in.
install_from_conda() {
  local wanted package
  for wanted in "$@"; do
    package=${wanted#*=}
    PATH=$PATH:$conda_folder/$package/bin
    if command -v "${wanted%=*}" >/dev/null; then
      continue
    elif command -v micromamba >/dev/null; then
      micromamba create -y -q -p "$conda_folder/$package" -c conda-forge "$package" >&2
    else
      echo "Not installed, and there is no micromamba to fetch it: $package" >&2
    fi
  done
}

# The locked npm packages of a folder.
install_from_npm() {
  command -v npm >/dev/null || install_packages npm
  [[ $root/$1/node_modules/.package-lock.json -nt $root/$1/package-lock.json ]] ||
    ! command -v npm >/dev/null ||
    npm --prefix "$root/$1" ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2
}

# Arguments, if any, are CMake's.
configure() {
  local generator=(-G Ninja)
  [[ ! -f $build/CMakeCache.txt ]] || generator=()
  cmake -S "$root" -B "$build" "${generator[@]}" "$@" >/dev/null
}

# Arguments are targets.
compile() {
  cmake --build "$build" --parallel "$(nproc)" --target "$@" >&2
}
