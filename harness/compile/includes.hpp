#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/task/task.hpp"

namespace warpsmith {

struct Include {
  std::string name;  ///< Empty if a macro gives it.
  bool quoted = false;
  int line = 0;
  std::size_t offset = 0;  ///< The whole directive.
  std::size_t end = 0;
};

[[nodiscard]] std::vector<Include> includes_of(std::string_view source);

/// The user's own headers that `source` includes, directly or not, from these folders. Conditionals are ignored.
[[nodiscard]] std::vector<SourceFile> local_headers(std::string_view source, const std::vector<Path>& folders);

}  // namespace warpsmith
