#pragma once

#include "harness/emulator/checker.hpp"

namespace warpsmith::emulator {

/// Finds accesses to the shared memory of a block that may not have started, and arrivals at the mbarriers of one that
/// may have exited. Other accesses that may come after an exit are the race checker's.
[[nodiscard]] std::unique_ptr<Checker> make_cluster_presence_checker();

}  // namespace warpsmith::emulator
