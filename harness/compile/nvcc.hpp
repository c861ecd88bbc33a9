#pragma once

#include <string>
#include <vector>

#include "harness/compile/build.hpp"

namespace warpsmith {

/// How every command line of nvcc's starts.
[[nodiscard]] std::vector<std::string> nvcc_command(const std::string& architecture);

}  // namespace warpsmith
