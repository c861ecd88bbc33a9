#pragma once

#include "harness/emulator/checker.hpp"

namespace warpsmith::emulator {

/// Finds conflicts between steps of one call that nothing orders: those in different streams, and a kernel that starts
/// early against the one before it. It watches only steps that `may_overlap`.
[[nodiscard]] std::unique_ptr<Checker> make_stream_race_checker(const Memory& memory, const Settings& settings);

}  // namespace warpsmith::emulator
