#pragma once

#include "harness/verify/sizes/block_sample.hpp"

namespace warpsmith {

/// Runs the blocks of the task's truth that most likely write the same elements as a candidate's sample, and compares
/// those that both wrote. `blocks` chose the candidate's. Empty if none is wrong beyond doubt.
[[nodiscard]] std::optional<Finding> find_wrong_result(Bench& bench, const Case& test, const SampleOutcome& candidate,
                                                       const decltype(SampleRequest::blocks)& blocks,
                                                       const SampleLimits& limits);

/// Each number once, in the order given.
[[nodiscard]] std::vector<std::uint64_t> distinct(const std::vector<std::uint64_t>& blocks);

}  // namespace warpsmith
