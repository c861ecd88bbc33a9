#pragma once

#include <string_view>
#include <vector>

namespace warpsmith {

/// A piece of C++ source, before preprocessing. Comments and white space give none.
struct Token {
  enum class Kind { word, number, literal, symbol };

  Kind kind;
  std::string_view text;  ///< A view of the source. A symbol is one character, or one of `::` `<<<` `>>>` `...`.
  std::size_t offset;
  int line;
  int directive;  ///< 0 outside preprocessor directives; else the same number for all of one, from its `#` on.

  [[nodiscard]] std::size_t end() const { return offset + text.size(); }
  bool operator==(std::string_view other) const { return text == other; }
};

/// Never fails: broken source is for the compiler to explain.
[[nodiscard]] std::vector<Token> tokenize(std::string_view source);

}  // namespace warpsmith
