#pragma once

#include <vector>

#include "harness/emulator/counters.hpp"
#include "harness/measure/device_spec.hpp"

namespace warpsmith {

/// A counter of tensor cores' work, and the most of it that a device does, in 10^12 a second.
struct TensorRate {
  std::uint64_t emulator::Counters::*counter;
  double tera_per_s;
};

[[nodiscard]] std::vector<TensorRate> tensor_rates(const DeviceSpec& device);

}  // namespace warpsmith
