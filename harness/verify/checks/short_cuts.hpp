#pragma once

#include "harness/verify/subject.hpp"

namespace warpsmith {

/// Looks for elements that a file overlooks, always or when its input has a pattern, and makes those decide the result.
/// `size` is that of the patterned cases. Throws FailedCalls.
void examine_short_cuts(const Subject& subject, CaseSize size, std::uint64_t seed);

}  // namespace warpsmith
