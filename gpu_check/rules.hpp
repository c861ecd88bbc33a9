#pragma once

#include "gpu_check/nvidia_tools.hpp"
#include "gpu_check/outcome.hpp"
#include "gpu_check/subjects.hpp"
#include "harness/base/json_fwd.hpp"

// When each check passes, given a probe's figures or a command's JSON. docs/gpu-check.md has the reasons.
namespace warpsmith::gpu_check {

[[nodiscard]] Outcome judge_card(const Json& card);
[[nodiscard]] Outcome judge_outputs(const Json& outputs);

/// A subject that is named after a counter is held to that one too.
[[nodiscard]] Outcome judge_counters(const Json& counters, const std::string& subject);
[[nodiscard]] Outcome judge_model(const Json& model);

/// `verified` is what `warpsmith verify` printed.
[[nodiscard]] Outcome judge_verdict(const Subject& subject, const Json& verified);

/// `faults` holds compute-sanitizer's first complaint, by the tool that made it.
[[nodiscard]] Outcome judge_sanitizer(const Subject& subject, const Json& verified,
                                      const std::map<std::string, std::string>& faults);

[[nodiscard]] Outcome judge_self(const Json& evaluations);
[[nodiscard]] Outcome judge_pace(const Json& evaluations);

/// ncu's times over several calls: `alike` with the caches as ours were, `flushed` with its own cache control.
[[nodiscard]] Outcome judge_ncu(const Json& kernels, const LaunchTimes& alike, const LaunchTimes& flushed);

/// `optimized` is what `warpsmith optimize` printed.
[[nodiscard]] Outcome judge_optimize(const Json& optimized);

}  // namespace warpsmith::gpu_check
