#pragma once

#include "harness/emulator/emulator.hpp"
#include "harness/emulator/run/block_runner.hpp"

namespace warpsmith::emulator {

/// Runs the blocks of a launch, with the same counters and the same finding for any number of host threads.
/// Takes what it used out of `settings.instruction_budget`. `runners` keeps memory for the next launch.
[[nodiscard]] LaunchCounters run_grid(const Grid& grid, const DeviceSpec& spec, Settings& settings,
                                      std::vector<std::unique_ptr<BlockRunner>>& runners);

}  // namespace warpsmith::emulator
