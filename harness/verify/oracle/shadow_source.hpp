#pragma once

#include <functional>
#include <memory>

#include "harness/verify/budget.hpp"
#include "harness/verify/oracle/truth_source.hpp"

namespace warpsmith {

/// The baseline, run in an emulator of its own with an fp64 value beside every float. docs/oracle.md has the rules.
/// `accepts` is asked about the baseline's faults. What is referred to must outlive it.
[[nodiscard]] std::unique_ptr<TruthSource> make_shadow_source(const Task& task, TrustedProgram& baseline,
                                                              const Compiler& compiler, Budget& budget,
                                                              const DeviceSpec& device,
                                                              std::function<bool(const Finding&)> accepts);

/// Whether a baseline's roundings to this format are part of its formula, as a quantiser's are, and no mere loss.
[[nodiscard]] bool is_deliberate(const Task& task, const Arithmetic& baseline, FloatFormat format);

/// The task, permitting whatever lower precision its baseline uses.
[[nodiscard]] Task with_baselines_precision(const Task& task, const Arithmetic& baseline);

}  // namespace warpsmith
