#pragma once

#include <string>

#include "harness/measure/device_spec.hpp"

namespace warpsmith {

/// Equal for two descriptions with the same figures, however their files are written.
[[nodiscard]] std::string hash_of_figures(const DeviceSpec& spec);

}  // namespace warpsmith
