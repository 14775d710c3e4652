# shellcheck shell=bash disable=SC2034,SC2120
# What every script shares: the checkout's place, installing packages, and timed stages.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
jobs=${SEAM_JOBS:-$(nproc)}
preset=${SEAM_PRESET:-check}

say() { printf '%s\n' "$*" >&2; }

die() {
  say "$(basename "$0"): $*"
  exit 2
}

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^[^#]/s/^# \?//p' "$0"; }

as_root() {
  if [ "$(id -u)" -eq 0 ]; then
    "$@"
  elif command -v sudo > /dev/null; then
    sudo "$@"
  else
    die "there is no sudo; run this as root, then try again: $*"
  fi
}

is_installed() { [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2> /dev/null)" = installed ]; }

# Installs those of the named Debian packages that are missing, and says so first.
install_packages() {
  local package missing=()
  if ! command -v apt-get > /dev/null; then
    say "There is no apt here, so the equivalents of these are assumed to be installed: $*"
    return
  fi
  for package; do is_installed "$package" || missing+=("$package"); done
  [ ${#missing[@]} -gt 0 ] || return 0
  say "Installing with apt-get: ${missing[*]}"
  as_root apt-get update -qq >&2 || say "Some package lists could not be updated."
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 ||
    die "could not install ${missing[*]}; install them, then try again"
}

# A compiler, a build tool, and OpenCL with a device that needs no GPU.
install_essentials() {
  install_packages g++ cmake ninja-build ocl-icd-opencl-dev opencl-clhpp-headers pocl-opencl-icd "$@"
}

# Debian 12's Catch2 is too old; there cmake/catch2.cmake fetches one.
install_test_tools() {
  local catch2=(catch2)
  if grep -qs 'VERSION_CODENAME=bookworm' /etc/os-release; then catch2=(git ca-certificates); fi
  install_essentials oclgrind python3 libcli11-dev nlohmann-json3-dev "${catch2[@]}" "$@"
}

# conda_environment NAME PACKAGE...: installs the packages into build/conda/NAME, once.
conda_environment() {
  local prefix=$root/build/conda/$1
  shift
  [ ! -e "$prefix/complete" ] || return 0
  command -v micromamba > /dev/null || skip "$* comes from conda-forge; install micromamba"
  say "Installing from conda-forge into $prefix: $*"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
  touch "$prefix/complete"
}

# CTest counts a program as passed even if some of its cases were skipped. This lists those, with
# their reasons, for the last run in the given build folder.
report_skips() {
  awk '/^[0-9]+\/[0-9]+ Testing: / { test = $3 }
       /^SKIPPED: / { print test ": " substr($0, 10) }
       reason != "" && /^  / { sub(/^ +/, ""); reason = reason " " $0; next }
       reason != "" { print reason; reason = "" }
       /SKIPPED:$/ { getline; reason = test ":" }' "$1/Testing/Temporary/LastTest.log" |
    sort | uniq -c | sed 's/^ *\([0-9]*\) /skipped \1 x /' | cut -c 1-200
}

summary=()
failures=0

# stage NAME COMMAND...: runs the command until its first error, times it, and carries on.
# Never call this inside `if`, `&&` or `||`, where Bash ignores `set -e`.
stage() {
  local name=$1 start=$SECONDS status result=passed
  shift
  say "== $name"
  set +e
  (
    set -e
    "$@"
  )
  status=$?
  set -e
  case $status in
    0) ;;
    77) result=SKIPPED ;;
    *) result=FAILED failures=$((failures + 1)) ;;
  esac
  summary+=("$(printf '%-12s %-7s %4d s' "$name" "$result" $((SECONDS - start)))")
  say "== ${summary[-1]}"
}

# Ends the running stage as skipped.
skip() {
  say "Skipped: $*"
  exit 77
}

finish() {
  printf '\n'
  printf '%s\n' "${summary[@]}"
  printf '%-20s %4d s\n' total $SECONDS
  exit $((failures > 0))
}
