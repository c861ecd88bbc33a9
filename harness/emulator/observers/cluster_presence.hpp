#pragma once

#include "harness/emulator/checker.hpp"

namespace warpsmith::emulator {

/// Finds accesses to the shared memory of another block that may not have started yet, or may have exited.
[[nodiscard]] std::unique_ptr<Checker> make_cluster_presence_checker();

}  // namespace warpsmith::emulator
