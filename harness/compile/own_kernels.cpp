#include "harness/compile/own_kernels.hpp"

#include <fmt/core.h>

#include <map>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/nvrtc.hpp"
#include "harness/compile/program_cache.hpp"
#include "harness/compile/toolkit.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

/// By the names that include them.
std::map<std::string, std::string> shipped_sources() {
  const Path root = shipped_folder() / "sources";
  if (!fs::is_directory(root)) throw EnvironmentError(root.string() + " is missing; reinstall warpsmith");
  std::map<std::string, std::string> sources;
  for (const auto& entry : fs::recursive_directory_iterator(root, fs::directory_options::follow_directory_symlink)) {
    if (entry.is_regular_file()) sources[entry.path().lexically_relative(root)] = read_file(entry.path());
  }
  for (const char* standard : {"algorithm", "array", "bit", "cmath", "cstdint", "limits"}) {
    sources[standard] = "#include \"harness/verify/sweeps/standard.cuh\"\n";
  }
  return sources;
}

}  // namespace

DeviceCode compile_own_kernels(const std::string& file, const std::string& architecture) {
  NvrtcInput input{.source = "#include \"" + file + "\"\n",
                   .options = {"-arch=" + architecture, "-std=c++20", "-default-device", "-fmad=false", "-lineinfo"}};
  std::string key = content_hash({std::to_string(toolkit().version), input.source, join(input.options, " ")});
  for (const auto& [name, text] : shipped_sources()) {
    key = content_hash({key, name, text});
    input.headers.push_back({name, text});
  }
  std::optional<Build> build = find_cached_build(key);
  if (!build) {
    NvrtcOutput output = run_nvrtc(input);
    if (!output.succeeded) {
      throw EnvironmentError(fmt::format("NVRTC cannot build {} for {}:\n{}", file, architecture, output.log));
    }
    build = {.compiler = "nvrtc", .ptx = std::move(output.ptx), .cubin = std::move(output.cubin)};
    cache_build(key, *build);
  }
  return {.ptx = std::move(build->ptx), .cubin = std::move(build->cubin)};
}

}  // namespace warpsmith
