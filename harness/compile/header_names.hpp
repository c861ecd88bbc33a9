#pragma once

#include <string>
#include <vector>

#include "harness/compile/includes.hpp"

// On Windows and on a Mac, `#include "Util.h"` finds util.h, and `find_header` does the same. A compiler here does not.

namespace warpsmith {

/// The real path of the header of exactly this name in the first folder that has one; empty if none does.
[[nodiscard]] Path exact_header(const std::string& name, const std::vector<Path>& folders);

/// Whether the compilers, or the stand-in for PyTorch, have a header of exactly this name.
[[nodiscard]] bool is_in_toolchain(const std::string& name);

/// `cuda_fp16.h` for `CUDA_fp16.h`. Empty if the name is right as it is, or means none of the toolchain's headers.
[[nodiscard]] std::string toolchain_spelling(const std::string& name);

/// Whether an include of a file in the folder `beside` names a header, but not as a compiler here would find it.
[[nodiscard]] bool is_misspelt(const Include& include, const Path& beside, const std::vector<Path>& folders);

}  // namespace warpsmith
