#pragma once

#include "harness/evaluation.hpp"
#include "harness/measure/counted_launch.hpp"

namespace warpsmith {

/// Raised whenever a change to the model, or to what the emulator counts, gives the same file another time. Saved
/// scores of another version are not compared.
inline constexpr int time_model_version = 1;

/// A modelled ratio below this is a tie. docs/time-model.md says how it was found.
inline constexpr double least_modelled_gain = 1.2;

struct ModelledLaunch {
  double time_us = 0;  ///< With the cost of launching it.
  std::string bound;   ///< "memory", "compute" or "latency".
  std::vector<std::pair<std::string, double>> limits_us;
};

/// `launch` has been through `counted_launches`. docs/time-model.md gives the model. It is a cheap, pure function, and
/// gives the same bits on every machine.
[[nodiscard]] ModelledLaunch model_launch(const DeviceSpec& device, const CountedLaunch& launch);

/// The plan's memsets, copies and waits by the host.
[[nodiscard]] double model_transfers_us(const DeviceSpec& device, const LaunchPlan& plan);

}  // namespace warpsmith
