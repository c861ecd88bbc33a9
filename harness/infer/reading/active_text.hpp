#pragma once

#include <string>
#include <vector>

#include "harness/task/task.hpp"

namespace warpsmith::infer {

/// A file as its compiler meets it, with the macros still unexpanded, so that code lifted from it keeps their names.
struct ActiveText {
  std::string text;     ///< The user's headers, then the file. Lines that a conditional skips are empty.
  int lines_ahead = 0;  ///< Those of the headers.
};

/// The toolchain's headers are not read, so a conditional on their macros may be misjudged. The compiler then objects
/// to what is built from this, and no verdict depends on it.
[[nodiscard]] ActiveText active_text(const SourceFile& file, const std::vector<std::string>& compile_flags);

/// The file's own, and those of its -I flags.
[[nodiscard]] std::vector<Path> include_folders(const Path& file, const std::vector<std::string>& compile_flags);

}  // namespace warpsmith::infer
