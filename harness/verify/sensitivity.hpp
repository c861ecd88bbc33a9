#pragma once

#include <functional>
#include <vector>

#include "harness/compile/call_glue.hpp"
#include "harness/verify/case.hpp"

namespace warpsmith {

/// The task's true outputs for inputs in the oracle's precision.
using TrueOutputs = std::function<std::vector<Bytes>(const Inputs&)>;

/// The same values in `precision`.
[[nodiscard]] Inputs widened(const Task& task, const Inputs& inputs, Precision precision);

/// For each element of each output, how much honest rounding can move it beyond what its own size suggests. It is
/// found from outside, by running the oracle on disturbed inputs.
[[nodiscard]] std::vector<std::vector<float>> sensitivity(const Task& task, const Case& test, const Inputs& inputs,
                                                          Precision precision, const std::vector<Bytes>& truth,
                                                          const TrueOutputs& run);

}  // namespace warpsmith
