#pragma once

#include "harness/evaluation.hpp"
#include "harness/measure/counted_launch.hpp"

namespace warpsmith {

/// Adds some of a launch's counts to `totals`, scaled up to its whole grid. Those that are zero are left out.
void add_counters(NamedValues& totals, const emulator::Counters& counts, const CountedLaunch& launch);

}  // namespace warpsmith
