#pragma once

#include <vector>

#include "harness/task/task.hpp"

namespace warpsmith::cluster {

/// The task's own C++ files, each with what else is compiled beside it.
[[nodiscard]] std::vector<SourceFile> code_of(const Task& task);

/// Whether a folder of headers is the system's or a CUDA toolkit's, of which every worker has its own.
[[nodiscard]] bool is_toolchain_folder(const Path& real_folder);

}  // namespace warpsmith::cluster
