# shellcheck shell=bash
# Sourced by the other scripts: installs what is missing, and builds.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${OPCORE_BUILD_DIR:-$root/build}
conda_folder=${XDG_CACHE_HOME:-$HOME/.cache}/opcore/conda-forge

# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"

# Arguments are the folder of a new environment and its package.
create_conda_environment() {
  if command -v micromamba >/dev/null; then
    # Lint and the tests install at the same time, and two that unpack one package spoil it.
    mkdir -p "$conda_folder"
    flock "$conda_folder" micromamba create -y -q -p "$1" -c conda-forge "$2" >&2 ||
      echo "Could not be installed: $2" >&2
  else
    echo "Not installed, and there is no micromamba to fetch it: $2" >&2
  fi
}

# Programs that Debian lacks come from conda-forge, if micromamba is there to fetch them.
# Arguments are PROGRAM or PROGRAM=PACKAGE. Each gets an environment of its own, since one may need
# an older Python than another has brought in.
install_from_conda() {
  local wanted package
  for wanted in "$@"; do
    package=${wanted#*=}
    PATH=$PATH:$conda_folder/$package/bin
    command -v "${wanted%=*}" >/dev/null ||
      create_conda_environment "$conda_folder/$package" "$package"
  done
}

# Runtimes to profile, as PACKAGE=VERSION. They go into the build folder, which `nobody` can reach.
install_runtimes() {
  local wanted
  for wanted in "$@"; do
    [[ -d $build/runtimes/${wanted/=/-} ]] ||
      create_conda_environment "$build/runtimes/${wanted/=/-}" "$wanted"
  done
}

# The locked npm packages of a folder.
install_from_npm() {
  command -v npm >/dev/null || install_packages npm
  [[ $root/$1/node_modules/.package-lock.json -nt $root/$1/package-lock.json ]] ||
    ! command -v npm >/dev/null ||
    npm --prefix "$root/$1" ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2 ||
    echo "The npm packages of $1 could not be installed." >&2
}

# Arguments, if any, are CMake's. With OPCORE_WERROR set, warnings are errors.
configure() {
  local generator=(-G Ninja)
  [[ ! -f $build/CMakeCache.txt ]] || generator=()
  cmake -S "$root" -B "$build" "${generator[@]}" ${OPCORE_WERROR:+-DOPCORE_WERROR=ON} "$@" >/dev/null
}

# Arguments are targets.
compile() {
  cmake --build "$build" --parallel "$(nproc)" --target "$@" >&2
}
