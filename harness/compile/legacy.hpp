#pragma once

#include <string>
#include <vector>

#include "harness/compile/outline.hpp"

namespace warpsmith {

/// Stand-ins for what a file takes from an older CUDA, and the toolkit here no longer has. Only what the task's own
/// file uses is given, so that a candidate builds wherever that file does.
struct LegacyNames {
  std::string definitions;  ///< C++ to put before the file.
  std::vector<std::string> names;
};

/// `version` is as Toolkit::version.
[[nodiscard]] LegacyNames legacy_names(const Outline& own, int version);

}  // namespace warpsmith
