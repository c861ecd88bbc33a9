#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

// A sketch is the MinHash of a text's runs of five tokens, in hex digits. Layout, comments, numbers and the user's own
// names change nothing. A text too short to tell anything by has an empty one.

[[nodiscard]] std::string sketch_of_code(std::string_view source);
[[nodiscard]] std::string sketch_of_diff(std::string_view diff);  ///< Of the lines that it adds.
[[nodiscard]] bool is_sketch(std::string_view text);

/// From 0 to 1: about the share of their runs that two texts have in common. 0 if a sketch is empty.
[[nodiscard]] double similarity(std::string_view one, std::string_view other);

/// Keys for an index. Texts that are half alike share one nine times in ten, and those a tenth alike one in sixty.
[[nodiscard]] std::vector<std::int64_t> bands_of(std::string_view sketch);

}  // namespace warpsmith
