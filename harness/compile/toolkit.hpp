#pragma once

#include <vector>

#include "harness/base/files.hpp"

namespace warpsmith {

/// The CUDA toolkit of the machine that runs the program.
struct Toolkit {
  Path nvcc;
  std::vector<Path> roots;  ///< The folders that hold `bin`, by nvcc's name and by its real one.
  std::vector<Path> include_folders;
  std::vector<Path> library_folders;
  int version = 0;     ///< As CUDART_VERSION: 13000 for 13.0.
  int newest_gcc = 0;  ///< The last major version that nvcc accepts; 0 if unknown.

  /// The file of a library such as "libnvrtc.so", with or without a version. Empty if the toolkit lacks it.
  [[nodiscard]] Path library(const std::string& name) const;
};

/// The one in $CUDA_HOME, else the first that is whole and new enough in the places that docs/install.md lists.
/// Throws EnvironmentError with the remedy.
[[nodiscard]] const Toolkit& toolkit();

/// g++, or an older g++-N if nvcc refuses that one, or else c++. Throws EnvironmentError.
[[nodiscard]] const Path& host_compiler();

/// What the compilers need to read: their programs, libraries and headers, and the system's.
[[nodiscard]] const std::vector<Path>& toolchain_paths();

/// Changes when a tool's file is replaced.
[[nodiscard]] std::string file_identity(const Path& file);

}  // namespace warpsmith
