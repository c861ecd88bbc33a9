#pragma once

#include <string_view>

#include "harness/base/files.hpp"

namespace warpsmith {

// Each is under $WARPSMITH_HOME if that is set, else in the XDG folder of its kind. None need exist yet.
[[nodiscard]] Path config_folder();
[[nodiscard]] Path data_folder();   ///< The knowledge base, runs and replay cases.
[[nodiscard]] Path cache_folder();  ///< Safe to delete.

/// The running program's own file.
[[nodiscard]] Path own_executable();

/// The folder of the files shipped with the program: `configs`, `prompts`, `tasks` and so on.
[[nodiscard]] Path shipped_folder();

/// A shipped file, such as "prompts/coder.md", unless the config folder holds the user's own of that name.
[[nodiscard]] Path resource(std::string_view name);

}  // namespace warpsmith
