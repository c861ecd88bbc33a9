#pragma once

#include "harness/evaluation.hpp"
#include "harness/measure/counted_launch.hpp"

namespace warpsmith {

/// A modelled ratio below this is a tie. docs/time-model.md says how it was found.
inline constexpr double least_modelled_gain = 1.03;

struct ModelledLaunch {
  double time_us = 0;  ///< With the cost of launching it.
  std::string bound;   ///< "memory", "compute" or "latency".
  std::vector<std::pair<std::string, double>> limits_us;
};

/// docs/profile.md gives the model. Counts from a sample of blocks are scaled up to the grid.
[[nodiscard]] ModelledLaunch model_launch(const DeviceSpec& device, const CountedLaunch& launch, bool cold_cache);

/// The plan's memsets, copies and waits by the host.
[[nodiscard]] double model_transfers_us(const DeviceSpec& device, const LaunchPlan& plan);

/// The least time for this many bytes and FLOPs, at the device's peaks and in one launch.
[[nodiscard]] double speed_of_light_us(const DeviceSpec& device, double bytes, double flops, double peak_tflops,
                                       bool cold_cache);

}  // namespace warpsmith
