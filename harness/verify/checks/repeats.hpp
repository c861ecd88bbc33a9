#pragma once

#include "harness/verify/examination.hpp"

namespace warpsmith {

/// Calls again and again with the same pointers, changing nothing, one element, one tensor, all tensors, the scalars or
/// the shape. A file that remembers an answer, or a converted weight, under any of those keys fails.
void examine_repeats(Examination& examination, std::uint64_t seed);

/// Makes hundreds of calls of a file that may be counting them, in a load of its own.
void examine_long_runs(const Subject& subject, const emulator::ptx::Unit& unit, Device& device, std::uint64_t seed);

}  // namespace warpsmith
