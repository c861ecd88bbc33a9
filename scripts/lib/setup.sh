# shellcheck shell=bash
# Installs what is missing and builds. Sourced by the scripts of the folder above.

root=$(dirname "$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")")
build=$root/build

# PACKAGE:SIGN, where the sign that it is there is a header or a program. Asking dpkg instead would replace what the
# user has by other means, such as another flavour of libcurl. The compiler brings the static C and C++ libraries,
# which warpsmith links into every launcher.
program_packages=(
  g++:g++ cmake:cmake ninja-build:ninja pkg-config:pkg-config
  libcli11-dev:CLI/CLI.hpp libcurl4-openssl-dev:curl/curl.h libdtl-dev:dtl/dtl.hpp libfmt-dev:fmt/core.h
  libkainjow-mustache-dev:kainjow/mustache.hpp libseccomp-dev:seccomp.h libsqlite3-dev:sqlite3.h
  libxxhash-dev:xxhash.h nlohmann-json3-dev:nlohmann/json.hpp ca-certificates:/etc/ssl/certs
)
test_packages=(
  libcpp-httplib-dev:httplib.h libgmock-dev:gmock/gmock.h libgtest-dev:gtest/gtest.h openssl:openssl
  patchelf:patchelf
)

oldest_cuda=12060
own_toolkit=$root/.deps/cuda

say() { printf '%s\n' "$*" >&2; }

# Exit status 3 is warpsmith's own for "something that the work needs is missing".
fail() {
  say "error: $1"
  say "help: $2"
  exit 3
}

# has SIGN
has() {
  case $1 in
    /*) [[ -e $1 ]] ;;
    *.h | *.hpp) [[ -e /usr/include/$1 || -e /usr/local/include/$1 || -e /usr/include/$HOSTTYPE-linux-gnu/$1 ]] ;;
    *) command -v "$1" >/dev/null ;;
  esac
}

# missing PACKAGE:SIGN...: prints the packages that are not there.
missing() {
  local entry
  for entry; do has "${entry#*:}" || echo "${entry%%:*}"; done
}

# apt_get ARGUMENTS...: as root, with the package lists brought up to date first.
apt_get() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 -o Dpkg::Use-Pty=0)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  has apt-get && has "${apt[0]}" || return 1
  # One broken third-party source fails the update, yet leaves the lists that matter usable.
  [[ -n ${apt_is_updated-} ]] || "${apt[@]}" update || true
  apt_is_updated=yes
  "${apt[@]}" "$@"
}

# unpack_package PACKAGE FOLDER: the files of a Debian package, without installing it. The folder appears whole.
unpack_package() {
  local partial=$2.partial
  has apt-get || return
  say "Unpacking $1 into $2"
  rm -rf "$partial" "$2" && mkdir -p "$partial" || return
  # It needs root only if the package lists are missing or old.
  (cd "$partial" && { apt-get -qq download "$1" 2>/dev/null || { apt_get check && apt-get -qq download "$1"; }; }) &&
    dpkg-deb --extract "$partial"/*.deb "$partial/files" && mv "$partial/files" "$2" && rm -r "$partial"
}

# install_packages PACKAGE:SIGN...
install_packages() {
  local packages
  mapfile -t packages < <(missing "$@")
  ((${#packages[@]})) || return 0
  say "Installing ${packages[*]}"
  apt_get install --yes --no-install-recommends "${packages[@]}" ||
    fail "cannot install ${packages[*]}" \
      "install these Debian packages, or your system's equivalents, as root; then run this again"
}

install_pip() { python3 -m pip --version &>/dev/null || install_packages python3-pip:/usr/bin/pip3; }

# install_wheels FOLDER REQUIREMENT...: the folder appears whole or not at all.
install_wheels() {
  local folder=$1
  shift
  install_pip
  say "Installing $* into $folder"
  rm -rf "$folder.partial"
  PIP_ROOT_USER_ACTION=ignore PIP_REQUIRE_VIRTUALENV=0 PIP_USER=0 \
    python3 -m pip install --quiet --only-binary :all: --target "$folder.partial" "$@" ||
    fail "pip cannot install $*" "check the network and pip's settings, then run this again"
  rm -rf "$folder"
  mv "$folder.partial" "$folder"
}

# is_whole_toolkit FOLDER: new enough, with NVRTC and CUPTI, as NVIDIA, conda-forge or Debian lay it out.
is_whole_toolkit() {
  local include version
  [[ -x $1/bin/nvcc ]] || return 1
  for include in "$1"/targets/*/include "$1/include"; do
    [[ -e $include/cuda_runtime_api.h && -e $include/nvrtc.h ]] || continue
    [[ -e $include/cupti.h || -e $1/extras/CUPTI/include/cupti.h ]] || continue
    version=$(sed -n 's/^#define CUDART_VERSION *\([0-9]*\).*/\1/p' "$include/cuda_runtime_api.h")
    ((${version:-0} >= oldest_cuda)) && return 0
  done
  return 1
}

install_toolkit() {
  say "Found no CUDA toolkit of 12.6 or later with NVRTC and CUPTI."
  install_pip
  rm -rf "$own_toolkit"
  "$root/scripts/install-toolkit" "$own_toolkit"
}

# cached NAME: prints the value in CMake's cache.
cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt" 2>/dev/null || true; }

# Sets `toolkit` to the folder of the CUDA toolkit to build with. Only CUDA_HOME outranks the last build's, since a
# change means building again.
choose_toolkit() {
  local last nvcc on_path=
  last=$(cached CUDAToolkit_ROOT)
  if [[ -n ${CUDA_HOME-} ]] && ! is_whole_toolkit "$CUDA_HOME"; then
    say "Ignoring CUDA_HOME: $CUDA_HOME is not a CUDA toolkit of 12.6 or later with NVRTC and CUPTI."
    unset CUDA_HOME
  fi
  # The profile tells nvcc itself from a wrapper script.
  if nvcc=$(readlink -f "$(command -v nvcc)") && [[ -e $nvcc.profile ]]; then on_path=${nvcc%/bin/nvcc}; fi
  for toolkit in "${CUDA_HOME-}" "$last" "$on_path" /usr/local/cuda{,-*} /opt/cuda /usr "$own_toolkit"; do
    if [[ $toolkit -ef $last ]]; then toolkit=$last; fi
    if [[ -n $toolkit ]] && is_whole_toolkit "$toolkit"; then return; fi
  done
  install_toolkit
  toolkit=$own_toolkit
}

is_ubuntu_22() { grep -qs '^UBUNTU_CODENAME=jammy' /etc/os-release; }

# Ubuntu 22.04 has g++ 11 by default, and no package of toml++, which CMake then fetches with git. There the program
# is built without NATS, unless the user has installed nats.c 3.4 or later.
install_program_packages() {
  install_packages "${program_packages[@]}"
  if is_ubuntu_22; then
    install_packages g++-12:g++-12 git:git
    export CXX=${CXX:-g++-12}
  else
    install_packages libnats-dev:nats/nats.h libtomlplusplus-dev:toml++/toml.h
  fi
}

# configure -DNAME=VALUE...: runs CMake, unless the build folder has these settings already.
configure() {
  local settings setting name tests=OFF options=() is_current=yes output
  # A change of this setting is also what makes CMake look again, once the tests' packages are there.
  [[ -n $(missing "${test_packages[@]}") ]] || tests=ON
  settings=("-DCUDAToolkit_ROOT=$toolkit" "-DWARPSMITH_TESTS=$tests" "$@")
  [[ -e $build/CMakeCache.txt ]] || options+=(-G Ninja)
  [[ -e $build/build.ninja || -e $build/Makefile ]] || is_current=
  [[ $(cached CUDAToolkit_ROOT) == "$toolkit" ]] || options+=(-U 'CUDA*')
  for setting in "${settings[@]#-D}"; do
    name=${setting%%[:=]*}
    [[ $(cached "$name") == "${setting#*=}" ]] || is_current=
  done
  [[ -z $is_current ]] || return 0
  output=$(cmake -S "$root" -B "$build" "${options[@]}" "${settings[@]}" 2>&1) || {
    say "$output"
    fail "CMake cannot configure the build" "mend what it reports above, or delete $build and run this again"
  }
}

# Passes on Ninja's output, less what it says when there is nothing to do. On a terminal, progress takes one line.
show_progress() {
  local line erase=
  [[ ! -t 2 ]] || erase=$'\r\e[K'
  while IFS= read -r line; do
    case $line in
      *"Re-checking globbed directories"* | "ninja: no work to do"*) ;;
      \[*/*\]\ *) if [[ -n $erase ]]; then printf '%s%.78s' "$erase" "$line"; else printf '%s\n' "$line"; fi ;;
      *) printf '%s%s\n' "$erase" "$line" ;;
    esac
  done >&2
  printf '%s' "$erase" >&2
}

# compile TARGET
compile() {
  cmake --build "$build" --target "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" 2>&1 | show_progress ||
    fail "the build failed" "see the compiler's messages above"
}

# prepare -DNAME=VALUE...: everything that comes before compiling.
prepare() {
  # The cache of a checkout that was moved or copied points at the old place.
  [[ $(cached CMAKE_HOME_DIRECTORY) -ef $root ]] || rm -rf "$build/CMakeCache.txt" "$build/CMakeFiles"
  install_program_packages
  choose_toolkit
  configure "$@"
}

# as_setup COMMAND...: one at a time for a checkout, and leaving standard input and output to what runs afterwards.
as_setup() {
  mkdir -p "$build" 2>/dev/null || true
  [[ -w $build ]] ||
    fail "cannot write to $build" "make it writable, or copy the checkout to a folder of your own"
  {
    flock --nonblock 9 || { say "Waiting for another build in $build" && flock 9; }
    "$@"
  } 9>>"$build/setup.lock" </dev/null >&2
}
