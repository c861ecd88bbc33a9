#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/base/files.hpp"

namespace warpsmith::infer {

// Neighbours are the CUDA files in a file's folder and in the one above.

/// The .cu file that includes this one, perhaps through others, and that no neighbour includes. Empty if there is none.
[[nodiscard]] Path outermost_includer(const Path& file);

/// The names of those that define this kernel, or any kernel if `kernel` is empty.
[[nodiscard]] std::vector<std::string> neighbours_with_kernel(const Path& file, std::string_view kernel);

/// The names of those that launch it.
[[nodiscard]] std::vector<std::string> neighbours_launching(const Path& file, std::string_view kernel);

}  // namespace warpsmith::infer
