#pragma once

#include <string_view>

#include "harness/verify/trusted_program.hpp"

namespace warpsmith {

// A candidate may not fall back on a rival. Each of these throws a `rule_violation`. No rule is needed for cuBLAS and
// its like, which a launcher can neither link nor load.

void check_includes_no_rival(const Task& task, std::string_view source);

/// In a task with rivals, CUB's and Thrust's own kernels are allowed only if the baseline has some.
void check_has_no_library_kernels(const Task& task, const Program& candidate, TrustedProgram& baseline);

}  // namespace warpsmith
