#pragma once

#include <string>
#include <vector>

#include "harness/base/files.hpp"

namespace warpsmith {

/// The files and folders that a task file names, as written, less its data files, which never leave its folder.
struct NamedPaths {
  std::vector<std::string> files;
  std::vector<std::string> include_folders;
};

/// Opens none of them, so that someone else's task can be checked before it is loaded. A key that names a file must be
/// listed here, or that file neither travels to a cluster's worker nor is checked there. Throws InputError.
[[nodiscard]] NamedPaths paths_named_in(const std::string& definition, const Path& file);

}  // namespace warpsmith
