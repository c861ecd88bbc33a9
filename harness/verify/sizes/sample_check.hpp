#pragma once

#include "harness/verify/subject.hpp"

namespace warpsmith {

enum class SampleReport {
  blind,  ///< No block could run.
  clean,
  doubtful,  ///< The blocks stop short of a tensor's end, which proves nothing yet.
};

/// Runs a few blocks of each launch, the first and the last among them, at a shape too large to run whole, and throws
/// FailedCalls for what is wrong whatever the other blocks do:
/// - a fault or a race. Any of a launch's blocks might run first on a GPU too;
/// - a result that is not what the same blocks of the reference give;
/// - blocks that never come near a tensor's end, though at a smaller shape they do. That is how an unsigned index
///   shows that it has wrapped, since it stays in bounds.
SampleReport check_sample(const Subject& subject, const Case& test);

/// Whether a tensor is so large that 32 bits cannot index it.
[[nodiscard]] bool may_overflow(const Task& task, const Axes& axes);

}  // namespace warpsmith
