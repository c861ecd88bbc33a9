#pragma once

#include <string>
#include <vector>

#include "harness/base/files.hpp"

namespace warpsmith {

/// How a file's own project compiles it.
struct ProjectFlags {
  Path file;                       ///< The compile_commands.json; empty if none lists the source.
  std::vector<std::string> flags;  ///< As `checked_compile_flag` gives them.
  std::string announcement;        ///< What was taken and what was left, for the user. Empty if there is no file.
};

/// From `named`, a compile_commands.json or its folder; else from the nearest one above the source or in a build folder
/// there. The project may be a stranger's, so one that is merely found opens no folder outside it.
/// Throws InputError if `named` cannot be read or does not list the source.
[[nodiscard]] ProjectFlags project_flags(const Path& source, const Path& named = {});

}  // namespace warpsmith
