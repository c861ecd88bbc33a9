#pragma once

#include <functional>

#include "harness/compile/call_glue.hpp"
#include "harness/verify/case.hpp"
#include "harness/verify/processor.hpp"

namespace warpsmith {

/// The task's true outputs for a case's inputs, disturbed.
using TrueOutputs = std::function<Outputs(const Disturbance&)>;

/// For each element of each float output, how much honest rounding can move it beyond what its own size suggests. It
/// is found from outside, by running the oracle, whose types are of `precision`, on disturbed inputs.
[[nodiscard]] Outputs sensitivity(Processor& processor, const Task& task, const Case& test, Precision precision,
                                  const Outputs& truth, const TrueOutputs& run);

}  // namespace warpsmith
