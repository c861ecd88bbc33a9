#pragma once

#include <string_view>

#include "harness/task/task.hpp"

namespace warpsmith {

/// Throws a `rule_violation` if the source does one of these where the baseline does not: includes a file from outside
/// the task's folders and the toolchain, or asks which compiler or harness it is under. Checked before compiling, since
/// a compiler's messages would quote the file.
void check_source_rules(const Task& task, std::string_view source);

}  // namespace warpsmith
