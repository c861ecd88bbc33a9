#pragma once

#include <string_view>

#include "harness/compile/build.hpp"
#include "harness/compile/outline.hpp"

namespace warpsmith {

/// Throws a `rule_violation` if the source asks which compiler or harness it is under, or the time, where the baseline
/// does not. Code that the call does not reach, such as `main`, may ask.
void check_asks_nothing(std::string_view source, const BuildSettings& settings);

/// The words of the declarations that the call needs, and of the directives that always act.
[[nodiscard]] Names words_in_use(const Outline& outline, std::string_view call);

/// The symbols of the kernels that only the rest of the user's file launches, which nvcc builds all the same.
[[nodiscard]] std::set<std::string> idle_kernels(std::string_view source, const Program& program,
                                                 const BuildSettings& settings);

}  // namespace warpsmith
