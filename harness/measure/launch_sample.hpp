#pragma once

#include "harness/emulator/emulator.hpp"
#include "harness/measure/counted_launch.hpp"

namespace warpsmith {

/// Estimates the counters of whole launches from a few blocks of each, chosen by the launch's shape and the blocks'
/// instruction counts alone. `launches` come from a call that was counted, but in which no block ran.
/// Throws a Rejection if a block faults, or is too long.
[[nodiscard]] std::vector<emulator::LaunchCounters> sample_launches(emulator::Emulator& emulator,
                                                                    const std::vector<CountedLaunch>& launches);

}  // namespace warpsmith
