#pragma once

#include <string>
#include <vector>

#include "harness/task/task.hpp"

namespace warpsmith::cluster {

/// The files and folders that a task file names, as written, less its data files, which never leave its folder.
struct NamedPaths {
  std::vector<std::string> files;
  std::vector<std::string> include_folders;
};

/// Opens none of them. Throws InputError.
[[nodiscard]] NamedPaths paths_named_in(const std::string& definition, const Path& file);

/// The task's own C++ files, each with what else is compiled beside it.
[[nodiscard]] std::vector<SourceFile> code_of(const Task& task);

/// Whether a folder of headers is the system's or a CUDA toolkit's, of which every worker has its own.
[[nodiscard]] bool is_toolchain_folder(const Path& real_folder);

}  // namespace warpsmith::cluster
