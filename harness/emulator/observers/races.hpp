#pragma once

#include "harness/emulator/checker.hpp"

namespace warpsmith::emulator {

/// Finds conflicting accesses that nothing orders within a launch, in shared and global memory.
[[nodiscard]] std::unique_ptr<Checker> make_race_checker();

}  // namespace warpsmith::emulator
