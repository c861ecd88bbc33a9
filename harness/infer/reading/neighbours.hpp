#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/base/files.hpp"

namespace warpsmith::infer {

/// The names of the CUDA files in the same folder that include this one.
[[nodiscard]] std::vector<std::string> neighbours_including(const Path& file);

/// The names of those that have this kernel, or any kernel if `kernel` is empty.
[[nodiscard]] std::vector<std::string> neighbours_with_kernel(const Path& file, std::string_view kernel);

}  // namespace warpsmith::infer
