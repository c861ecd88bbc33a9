#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/base/files.hpp"

// Text as editors and shells save it: in UTF-8, UTF-16, UTF-32 or Latin-1, with any line ends.

namespace warpsmith {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// UTF-16 and UTF-32 become UTF-8, and each line end becomes LF or CRLF. Any other file keeps its bytes.
[[nodiscard]] std::string readable_text(std::string_view saved);

/// Reads a file as `readable_text` gives it. Throws InputError if it is not text, and with `advice` if it is too large.
[[nodiscard]] std::string read_text(const Path& file, std::size_t max_bytes, std::string_view advice);

/// Throws InputError if the result of `readable_text` shows that the file is not text.
void require_text(std::string_view text, const std::string& file_name);

/// Each byte that is no part of a UTF-8 character is taken for Windows-1252, the superset of Latin-1.
[[nodiscard]] std::string as_utf8(std::string_view text);

/// The reverse, with `?` for a character that Windows-1252 lacks. Bytes that are not UTF-8 stay.
[[nodiscard]] std::string as_latin1(std::string_view text);

/// UTF-16 or UTF-32 in one byte order, or else any encoding that keeps ASCII as it is, which is not converted.
class Encoding {
 public:
  /// By the byte order mark or, without one, by the zeros around the first characters.
  explicit Encoding(std::string_view saved);

  /// To UTF-8. Damaged text is returned as it is.
  [[nodiscard]] std::string decode(std::string_view saved) const;
  [[nodiscard]] std::string encode(std::string_view text) const;

 private:
  const char* name_ = nullptr;
};

struct SavedLine {
  std::string_view text;
  std::string_view end;  ///< Empty for a last line that has none.
};

/// A line ends in LF, CRLF, CR, or the CR CR LF of a file that was converted twice.
[[nodiscard]] std::vector<SavedLine> saved_lines(std::string_view text);

}  // namespace warpsmith
