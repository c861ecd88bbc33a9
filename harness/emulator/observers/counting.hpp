#pragma once

#include "harness/emulator/counters.hpp"
#include "harness/emulator/launch_detail.hpp"
#include "harness/emulator/run/warp.hpp"

namespace warpsmith::emulator {

/// A product on tensor cores uses up the budget as the fused multiply-adds would that it stands for.
inline constexpr unsigned tensor_operations_per_instruction = 2 * warp_size;

/// What the counted launch took of Settings::instruction_budget.
[[nodiscard]] std::uint64_t work_of(const Counters& counters);

/// The instruction counts and flops, from how often each segment ran.
[[nodiscard]] Counters count_briefly(const Kernel& kernel, const std::vector<Tally>& tallies);

/// All counters that do not depend on addresses.
void count_by_line(const Kernel& kernel, const std::vector<Tally>& tallies, std::map<int, Counters>& by_line,
                   LaunchDetail& detail);

}  // namespace warpsmith::emulator
