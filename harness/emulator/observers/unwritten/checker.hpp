#pragma once

#include "harness/emulator/checker.hpp"

namespace warpsmith::emulator {

/// Finds values that were never written and that reach an output, an address or a branch.
[[nodiscard]] std::unique_ptr<Checker> make_unwritten_checker(const Memory& memory, const Settings& settings);

}  // namespace warpsmith::emulator
