#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/verify/trusted_program.hpp"

namespace warpsmith {

// What a file may not do unless the baseline does the same. Each throws a `rule_violation`.

/// Before it is compiled. Returns warnings about new text that no build will check, and about a machine that cannot
/// confine the file.
[[nodiscard]] std::vector<std::string> check_source(const Task& task, const Compiler& compiler,
                                                    std::string_view source);

/// After it is compiled. Builds the baseline only if it must compare.
void check_program(const Task& task, std::string_view source, const Program& program, TrustedProgram& baseline);

}  // namespace warpsmith
