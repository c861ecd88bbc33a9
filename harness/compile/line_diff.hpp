#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/base/files.hpp"

namespace warpsmith {

/// A line that two texts share, by its index in each.
struct SharedLine {
  std::size_t before = 0;
  std::size_t after = 0;
};

/// Together they are all of `text`.
[[nodiscard]] std::vector<std::string_view> lines_with_ends(std::string_view text);

/// As many as there can be, in order.
[[nodiscard]] std::vector<SharedLine> shared_lines(const std::vector<std::string_view>& before,
                                                   const std::vector<std::string_view>& after);

/// `text`, which has LF line ends, as the file `original` would hold it: in its encoding, with its byte order mark, its
/// own bytes for each line that stays, its commonest line end for the others, and a last line end only if it had one.
[[nodiscard]] std::string saved_like(std::string_view original, std::string_view text);

/// Undoes for a new version of a source file what `read_source` did to it, if that was anything.
[[nodiscard]] std::string in_encoding_of(const Path& original, const std::string& text);

}  // namespace warpsmith
