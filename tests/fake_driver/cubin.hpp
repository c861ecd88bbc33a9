#pragma once

#include <optional>

#include "harness/compile/program.hpp"

namespace warpsmith::fake {

/// The PTX and kernels of a cubin built with -lineinfo. Nothing for any other image.
[[nodiscard]] std::optional<DeviceCode> read_cubin(const void* image);

/// 90 for `.target sm_90a`.
[[nodiscard]] int target_of(const DeviceCode& code);

}  // namespace warpsmith::fake
