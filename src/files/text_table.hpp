#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

/// The first row holds the headings.
using Table = std::vector<std::vector<std::string>>;

/// For a terminal, a line a row. In every column but the last, a cell wider than `widest` is cut.
[[nodiscard]] std::string aligned(const Table& table, std::size_t widest = SIZE_MAX);

/// The text, padded or cut to `width` characters.
[[nodiscard]] std::string column(std::string_view text, std::size_t width);

}  // namespace warpsmith
