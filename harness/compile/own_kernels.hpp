#pragma once

#include <string>

#include "harness/compile/program.hpp"

namespace warpsmith {

/// Builds a file of the shipped `sources` folder, whose arithmetic then matches the host's bit for bit. Only the PTX
/// and the cubin are filled in. Cached; throws EnvironmentError.
[[nodiscard]] DeviceCode compile_own_kernels(const std::string& file, const std::string& architecture);

}  // namespace warpsmith
