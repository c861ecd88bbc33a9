#pragma once

#include <vector>

#include "harness/emulator/counters.hpp"
#include "harness/evaluation.hpp"
#include "harness/measure/device_spec.hpp"

namespace warpsmith {

struct Task;

/// A counter of tensor cores' work, and the most of it that a device does, in 10^12 a second.
struct TensorRate {
  std::uint64_t emulator::Counters::*counter;
  double tera_per_s;
};

[[nodiscard]] std::vector<TensorRate> tensor_rates(const DeviceSpec& device);

/// For the speed of light: the rate of the fastest unit that the task's types and allowed precision can use. Tensor
/// cores can also reach a precision by several coarser products, so those that `counters` show at work count too.
[[nodiscard]] double peak_tflops(const Task& task, const DeviceSpec& device, const NamedValues& counters);

}  // namespace warpsmith
