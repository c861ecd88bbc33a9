#pragma once

#include <string>
#include <string_view>

namespace warpsmith {

/// The hunks of a unified diff, with three lines of context. Line ends and a byte order mark are no difference.
[[nodiscard]] std::string unified_diff(std::string_view before, std::string_view after);

/// About `limit` bytes of a diff at most, in whole lines. What it removes is the first to go.
[[nodiscard]] std::string abridged_diff(std::string_view diff, std::size_t limit);

/// What `git apply` takes to turn the bytes of the file at `path` from `before` into `after`. Empty if they are the
/// same.
[[nodiscard]] std::string git_patch(const std::string& path, std::string_view before, std::string_view after);

}  // namespace warpsmith
