#pragma once

#include <string>
#include <vector>

#include "harness/task/task.hpp"

namespace warpsmith {

/// The task.toml meant by a folder, a file, the source file of a task, or a shipped task's name. Throws InputError.
[[nodiscard]] Path find_task(const std::string& name_or_path);

/// Throws InputError with the file, the line and the likely fix.
[[nodiscard]] Task load_task(const Path& file);

[[nodiscard]] std::vector<std::string> shipped_task_names();

/// Reads CUDA source. Throws InputError if it is missing, empty, not text, or past a limit of source_limits.hpp.
[[nodiscard]] SourceFile read_source(const Path& path);

/// A -D or -I flag or a device option as Task::compile_flags holds it; `folder` anchors a relative -I.
/// Throws InputError for any other flag: a task may be someone else's, and some flags run programs.
[[nodiscard]] std::string checked_compile_flag(const std::string& flag, const Path& folder);

}  // namespace warpsmith
