#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace warpsmith {

inline constexpr std::size_t max_toml_bytes = std::size_t{1} << 20;
inline constexpr int max_toml_depth = 64;

/// What is given to the TOML parser, found in one pass over the file.
struct TomlText {
  /// With the slips mended that have only one meaning: `True`, a Windows path in double quotes, a no-break space.
  /// Every byte keeps its place.
  std::string mended;

  /// The offset at which keys or lists nest beyond the limit. The parser would run out of stack on such keys.
  std::optional<std::size_t> too_deep_at;
};

/// `text` is UTF-8 with LF line ends.
[[nodiscard]] TomlText prepare_toml(std::string text);

}  // namespace warpsmith
