#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

/// A line that stands for the include of an editable header. See editable.hpp. It is a pragma, which compilers pass
/// over, and not a comment, which would be cut or moved with the function below it.
struct HeaderMark {
  enum class Kind { begin, end, again };

  Kind kind = Kind::begin;
  std::string header;  ///< From the folder of the .cu file.

  /// Without a line end.
  [[nodiscard]] std::string text() const;
  bool operator==(const HeaderMark&) const = default;
};

/// Empty for any other line.
[[nodiscard]] std::optional<HeaderMark> as_header_mark(std::string_view line);

[[nodiscard]] std::vector<HeaderMark> header_marks_in(std::string_view source);

/// For a compiler that would warn of them.
[[nodiscard]] std::string without_header_marks(std::string_view source);

}  // namespace warpsmith
