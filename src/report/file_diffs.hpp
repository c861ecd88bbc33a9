#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpsmith::report {

struct FileDiff {
  std::string header;  ///< From the folder of the .cu file; empty for that file itself.
  std::string hunks;
};

/// Of each file that differs. A candidate holds its editable headers inside it, but a reviewer knows them as files,
/// with lines of their own.
[[nodiscard]] std::vector<FileDiff> file_diffs(std::string_view before, std::string_view after);

}  // namespace warpsmith::report
