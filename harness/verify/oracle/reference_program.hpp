#pragma once

#include <memory>

#include "harness/verify/oracle/truth_source.hpp"
#include "harness/verify/trusted_program.hpp"

namespace warpsmith {

/// A task's reference.cu. Both arguments must outlive it.
[[nodiscard]] std::unique_ptr<TruthSource> make_reference_source(const Task& task, TrustedProgram& reference);

}  // namespace warpsmith
