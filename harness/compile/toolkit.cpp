#include "harness/compile/toolkit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <sstream>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/process.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

constexpr int oldest_cuda = 12060;

std::string variable_or_empty(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// 0 if the marker or the number is not there.
int number_after(std::string_view marker, const std::string& text) {
  const std::size_t at = text.find(marker);
  return at == std::string::npos ? 0 : static_cast<int>(std::strtol(text.c_str() + at + marker.size(), nullptr, 10));
}

/// Throws EnvironmentError with what it lacks.
Toolkit toolkit_in(const Path& home) {
  Toolkit found{.nvcc = home / "bin/nvcc"};
  if (!find_program(found.nvcc)) throw EnvironmentError("has no bin/nvcc");
  found.roots = {home, fs::canonical(found.nvcc).parent_path().parent_path()};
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
  if (found.include_folders.empty()) throw EnvironmentError("has no headers of the CUDA runtime");
  const Path& headers = found.include_folders[0];
  found.version = number_after("#define CUDART_VERSION", read_file(headers / "cuda_runtime_api.h"));
  if (found.version < oldest_cuda) {
    throw EnvironmentError(
        fmt::format("is CUDA {}.{}, and 12.6 or later is needed", found.version / 1000, found.version % 1000 / 10));
  }
  if (found.library("libnvrtc.so").empty()) throw EnvironmentError("has no NVRTC (libnvrtc.so)");
  if (!fs::exists(found.include_folders.back() / "cuda/std")) throw EnvironmentError("has no CCCL (cuda/std)");
  if (const Path rules = headers / "crt/host_config.h"; fs::exists(rules)) {
    found.newest_gcc = number_after("#if __GNUC__ > ", read_file(rules));
  }
  return found;
}

/// The entries whose names start so, the last in the alphabet first: that is usually the newest.
std::vector<Path> entries_starting(const Path& folder, std::string_view start) {
  std::vector<Path> entries;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
    if (entry.path().filename().string().starts_with(start)) entries.push_back(entry.path());
  }
  std::ranges::sort(entries, std::greater());
  return entries;
}

/// Folders that may hold bin/nvcc, the best first. Only PATH and HOME count, since workers see few other variables.
std::vector<Path> likely_toolkits() {
  std::vector<Path> homes;
  if (const Path note = shipped_folder() / "toolkit.txt"; fs::exists(note)) homes.emplace_back(trim(read_file(note)));
  homes.push_back(shipped_folder().parent_path().parent_path() / "lib/warpsmith/cuda");

  // An active environment of conda's or Python's is among these.
  std::vector<Path> prefixes;
  std::istringstream path(variable_or_empty("PATH"));
  for (std::string folder; std::getline(path, folder, ':');) {
    if (folder.starts_with('/')) prefixes.push_back((Path(folder) / "").parent_path().parent_path());
  }
  std::ranges::copy(prefixes, std::back_inserter(homes));
  if (const Path user = variable_or_empty("HOME"); user.is_absolute()) {
    homes.push_back(user / ".local/lib/warpsmith/cuda");
    prefixes.push_back(user / ".local");
  }
  for (const Path& prefix : prefixes) {
    for (const Path& python : entries_starting(prefix / "lib", "python3")) {
      for (const char* wheels : {"site-packages/nvidia", "dist-packages/nvidia"}) {
        std::ranges::move(entries_starting(python / wheels, "cu1"), std::back_inserter(homes));
      }
    }
  }
  homes.insert(homes.end(), {"/usr/local/cuda", "/opt/cuda"});
  std::ranges::move(entries_starting("/usr/local", "cuda-"), std::back_inserter(homes));
  return homes;
}

Toolkit locate() {
  if (const Path home = variable_or_empty("CUDA_HOME"); !home.empty()) {
    try {
      return toolkit_in((fs::absolute(home) / "").parent_path());
    } catch (const EnvironmentError& lack) {
      throw EnvironmentError(
          fmt::format("CUDA_HOME is {}, which {}\nhelp: correct it, or unset it", home.string(), lack.what()));
    }
  }
  std::string passed_over;
  std::set<Path> seen;
  for (const Path& home : likely_toolkits()) {
    if (!find_program(home / "bin/nvcc") || !seen.insert(fs::canonical(home / "bin/nvcc")).second) continue;
    try {
      return toolkit_in(home);
    } catch (const EnvironmentError& lack) {
      passed_over += fmt::format("\n  {} {}", home.string(), lack.what());
    }
  }
  throw EnvironmentError(
      fmt::format("no CUDA toolkit of 12.6 or later was found{}\nhelp: set CUDA_HOME to yours, or fetch NVIDIA's with "
                  "pip, which needs no root and no GPU:\n  \"{}\"",
                  passed_over, (shipped_folder() / "install-toolkit").string()));
}

/// A confined ccache could not reach its cache.
std::optional<Path> find_real_compiler(const std::string& name) {
  for (const std::string& place : {name, "/usr/bin/" + name}) {
    if (auto path = find_program(place); path && fs::canonical(*path).filename() != "ccache") return path;
  }
  return std::nullopt;
}

/// Debian's g++ is a link to a name that ends in its version.
Path accepted_by_nvcc(const Path& usual) {
  constexpr int oldest_gcc = 9;
  const int newest = toolkit().newest_gcc;
  if (number_after("g++-", fs::canonical(usual).filename()) <= newest) return usual;
  for (int version = newest; version >= oldest_gcc; --version) {
    if (const auto older = find_real_compiler(fmt::format("g++-{}", version))) return *older;
  }
  return usual;  // It still builds launchers. If nvcc is needed, its refusal is shown.
}

Path find_host_compiler() {
  for (const char* name : {"g++", "c++"}) {
    if (const auto path = find_real_compiler(name)) return accepted_by_nvcc(*path);
  }
  throw EnvironmentError("no C++ compiler was found\nhelp: install g++, as with `sudo apt install g++`");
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
