#pragma once

#include "harness/verify/subject.hpp"

namespace warpsmith {

/// Tries inputs and scalars from the far ends of their types' ranges, as far out as honest ways to do the baseline's
/// arithmetic agree. docs/numerics.md says how far that is. Throws FailedCalls.
void examine_extremes(const Subject& subject, std::uint64_t seed);

}  // namespace warpsmith
