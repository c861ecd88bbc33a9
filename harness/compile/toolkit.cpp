#include "harness/compile/toolkit.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "harness/base/error.hpp"
#include "harness/base/process.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

Path find_nvcc() {
  if (const char* home = std::getenv("CUDA_HOME"); home != nullptr && *home != 0) {
    if (const auto nvcc = find_program(Path(home) / "bin/nvcc")) return *nvcc;
    throw EnvironmentError(std::string("CUDA_HOME is ") + home + ", which has no bin/nvcc; correct it or unset it");
  }
  for (const char* name : {WARPSMITH_BUILD_NVCC, "nvcc", "/usr/local/cuda/bin/nvcc"}) {
    if (const auto nvcc = find_program(name)) return *nvcc;
  }
  throw EnvironmentError("no CUDA toolkit was found; install one (scripts/run does), or set CUDA_HOME");
}

int version_in(const Path& header) {
  constexpr std::string_view marker = "#define CUDART_VERSION";
  const std::string text = read_file(header);
  const std::size_t at = text.find(marker);
  return at == std::string::npos ? 0 : static_cast<int>(std::strtol(text.c_str() + at + marker.size(), nullptr, 10));
}

Toolkit locate() {
  Toolkit found{.nvcc = find_nvcc()};
  found.roots = {found.nvcc.parent_path().parent_path(), fs::canonical(found.nvcc).parent_path().parent_path()};
  // NVIDIA's installer and wheels have flat folders; conda-forge has only targets/; Debian uses the system's.
  for (const Path& root : found.roots) {
    for (const Path& base : {root / "targets/x86_64-linux", root / "targets/sbsa-linux", root}) {
      if (found.include_folders.empty() && fs::exists(base / "include/cuda_runtime_api.h")) {
        found.include_folders.push_back(base / "include");
        if (fs::exists(base / "include/cccl")) found.include_folders.push_back(base / "include/cccl");
      }
      for (const char* folder : {"lib64", "lib", "lib/x86_64-linux-gnu", "extras/CUPTI/lib64"}) {
        if (fs::exists(base / folder)) found.library_folders.push_back(base / folder);
      }
    }
  }
  if (found.include_folders.empty()) {
    throw EnvironmentError("the toolkit of " + found.nvcc.string() + " has no headers; set CUDA_HOME to a whole one");
  }
  found.version = version_in(found.include_folders[0] / "cuda_runtime_api.h");
  return found;
}

Path find_host_compiler() {
  for (const char* name : {"g++", "/usr/bin/g++", "c++"}) {
    // A confined ccache could not reach its cache.
    if (const auto path = find_program(name); path && fs::canonical(*path).filename() != "ccache") return *path;
  }
  throw EnvironmentError("no C++ compiler was found; install g++");
}

std::vector<Path> list_toolchain() {
  std::vector<Path> paths{"/etc/ld.so.cache", "/etc/alternatives", "/etc/nvcc.profile", "/usr/local/include"};
  std::vector<Path> prefixes{"/", "/usr", host_compiler().parent_path().parent_path(),
                             fs::canonical(host_compiler()).parent_path().parent_path()};
  prefixes.insert(prefixes.end(), toolkit().roots.begin(), toolkit().roots.end());
  // Never a whole prefix, which may be a home folder. The last two are conda-forge's.
  for (const Path& prefix : prefixes) {
    for (const char* folder : {"bin", "lib", "lib64", "libexec", "include", "nvvm", "targets", "x86_64-conda-linux-gnu",
                               "aarch64-conda-linux-gnu"}) {
      if (fs::exists(prefix / folder)) paths.push_back(prefix / folder);
    }
  }
  return paths;
}

}  // namespace

Path Toolkit::library(const std::string& name) const {
  for (const Path& folder : library_folders) {
    if (fs::exists(folder / name)) return folder / name;
    for (const auto& entry : fs::directory_iterator(folder)) {
      if (entry.path().filename().string().starts_with(name + ".")) return entry.path();
    }
  }
  return {};
}

const Toolkit& toolkit() {
  static const Toolkit found = locate();
  return found;
}

const Path& host_compiler() {
  static const Path found = find_host_compiler();
  return found;
}

const std::vector<Path>& toolchain_paths() {
  static const std::vector<Path> paths = list_toolchain();
  return paths;
}

std::string file_identity(const Path& file) {
  std::error_code missing;
  return fmt::format("{} {} {}", fs::canonical(file, missing).string(), fs::file_size(file, missing),
                     fs::last_write_time(file, missing).time_since_epoch().count());
}

}  // namespace warpsmith
