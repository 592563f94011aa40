# shellcheck shell=bash
# Sourced by setup.sh: installs the groups of scripts/packages.txt, or says what is missing.

package_list=$(dirname "${BASH_SOURCE[0]}")/packages.txt

# The entries of one or more groups.
entries_of() {
  local group
  for group in "$@"; do sed -n "s/^$group: *//p" "$package_list"; done | tr ' ' '\n'
}

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

# For each entry, the first of its packages that apt can install or has installed.
packages_of() {
  local entry name known
  # shellcheck disable=SC2046 # One word for each package.
  known=$(LC_ALL=C apt-cache -o APT::Cmd::Pattern-Only=true policy \
    $(entries_of "$@" | sed 's/=.*//; s/|/ /g') 2>/dev/null |
    awk '/^[^ ]/ { name = $1 } $1 == "Candidate:" && $2 != "(none)" { print name }')
  for entry in $(entries_of "$@"); do
    entry=${entry%%=*}
    for name in ${entry//|/ }; do
      if grep -qxF "$name:" <<<"$known"; then echo "$name" && break; fi
    done
  done
}

uninstalled_of() {
  local name
  for name in $(packages_of "$@"); do is_installed "$name" || echo "$name"; done
}

install_with_apt() {
  local sudo=() missing
  ((EUID == 0)) || sudo=(sudo)
  # Without its lists, as in a new container, apt knows only what is installed.
  if [[ -n $(apt-get indextargets 2>/dev/null) && -z $(uninstalled_of "$@") ]]; then return; fi
  "${sudo[@]}" apt-get update -qq >&2 || true
  mapfile -t missing < <(uninstalled_of "$@")
  ((${#missing[@]})) || return 0
  echo "Installing: ${missing[*]}" >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" </dev/null >&2
}

# Where the compiler and CMake look for headers.
header_folders() {
  "${CXX:-c++}" -xc++ -E -v /dev/null 2>&1 | sed -n 's|^ \(/[^ ]*\)$|\1|p' || true
  tr ':' '\n' <<<"/usr:/usr/local:${CMAKE_PREFIX_PATH:-}" | sed 's|$|/include|'
}

# Stops with one list of the required packages that are not there.
check_packages() {
  local entry signs sign folder folders missing=()
  mapfile -t folders < <(header_folders)
  for entry in $(entries_of "$@" | grep '='); do
    signs=${entry#*=}
    if [[ $signs == c++ ]]; then signs=${CXX:-c++}; fi
    for sign in ${signs//|/ }; do
      if [[ $sign != *.h && $sign != *.hpp ]] && command -v "$sign" >/dev/null; then continue 2; fi
      for folder in "${folders[@]}"; do
        if [[ -f $folder/$sign ]]; then continue 3; fi
      done
    done
    missing+=("${signs%%|*}" "${entry%%=*}")
  done
  ((${#missing[@]})) || return 0
  {
    echo "These are missing. Install them, and run this again. Boost must be 1.81 or later."
    printf '  %-42s %s\n' "Program or header" "Debian's package" "${missing[@]//|/ or }"
  } >&2
  exit 1
}

install_packages() {
  PATH=$PATH:/usr/sbin:/sbin
  if command -v apt-get >/dev/null; then
    install_with_apt "$@" || echo "Not everything could be installed." >&2
  fi
  check_packages "$@"
}
