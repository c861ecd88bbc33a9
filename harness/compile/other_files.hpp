#pragma once

#include <string>

#include "harness/task/task.hpp"

namespace warpsmith {

struct BuildSettings;

/// `#include` lines for the source files beside a task's own that define what its call reaches and it only declares.
/// They belong at the start of the task's `launcher`. A file with a `main`, or one of two that define a name, is left
/// out.
[[nodiscard]] std::string other_files_needed(const Task& task);
[[nodiscard]] std::string other_files_needed(const BuildSettings& settings);

}  // namespace warpsmith
