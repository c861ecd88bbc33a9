# shellcheck shell=bash
# What scripts/bundle and scripts/gpu-check both know about a bundle.

# shellcheck disable=SC2034 # Used by the scripts that source this.
bundle_name=warpsmith-bundle
bundle_programs=(warpsmith warpsmith-nvrtc warpsmith-gpu-check)

# fingerprint CHECKOUT: names all that a bundle is made from. It goes by content, since a copied checkout may have
# neither its history nor its files' times.
fingerprint() (
  cd "$1" || exit
  find CMakeLists.txt agents cmake configs gpu_check harness knowledge_base python src tasks \
    scripts/{bundle,gpu-check,install-toolkit,lib/bundle.sh} -type f ! -name '*.optimized.cu' ! -name '*.pyc' -print0 |
    LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum | cut -d ' ' -f 1
)

# is_current BUNDLE CHECKOUT
is_current() { grep -qsx "sources $(fingerprint "$2")" "$1/bundle.txt"; }

# The system's loader, named with enough slashes that another's name fits in its place.
loader_padding=$(printf '/%.0s' {1..512})

# relocate BUNDLE FOLDER: makes FOLDER a copy that runs on the C and C++ libraries that the bundle carries.
#
# Those need their own loader. Starting a program through it would make /proc/self/exe the loader, and workers are
# started by that name. So the copies of the programs are rewritten to name it.
relocate() {
  local program offset loaders
  mkdir "$2/bin"
  ln -s "$1/lib" "$1/share" "$2"
  ln -s "$1/spare-runtime" "$2/runtime"
  loaders=("$2"/runtime/ld-*)
  for program in "${bundle_programs[@]}"; do
    cp "$1/bin/$program" "$2/bin"
    offset=$(LC_ALL=C grep -abom 1 -F "$loader_padding" "$2/bin/$program")
    printf '%s\0' "${loaders[0]}" | dd of="$2/bin/$program" bs=1 seek="${offset%%:*}" conv=notrunc status=none
  done
}
