#pragma once

#include <span>
#include <string>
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

/// A preprocessor directive. Its tokens are a view of those that it was found in.
struct Directive {
  std::span<const Token> tokens;  ///< From its `#` on.

  [[nodiscard]] std::string_view name() const { return word(1); }
  [[nodiscard]] std::string_view subject() const { return word(2); }  ///< The macro of a `define`, say.
  [[nodiscard]] std::string_view word(std::size_t at) const { return at < tokens.size() ? tokens[at].text : ""; }
  [[nodiscard]] std::size_t offset() const { return tokens.front().offset; }
  [[nodiscard]] std::size_t end() const { return tokens.back().end(); }
  [[nodiscard]] int line() const { return tokens.front().line; }
  [[nodiscard]] bool opens_conditional() const { return name().starts_with("if"); }
  [[nodiscard]] bool has_condition() const { return opens_conditional() || name().starts_with("elif"); }
};

[[nodiscard]] std::vector<Directive> directives_in(std::span<const Token> tokens);

/// Whether these two are `#ifndef NAME` and `#define NAME`: an include guard, or a default value.
[[nodiscard]] bool defines_if_undefined(const Directive& test, const Directive& definition);

/// The same text for two runs of tokens that differ only in comments and layout.
[[nodiscard]] std::string without_layout(std::span<const Token> tokens);

/// `source`, which has LF line ends, as a compiler reads it: with the lines joined that end in a backslash, and with
/// `#` for `%:`. Each line that remains keeps its number.
[[nodiscard]] std::string plainly_spelled(std::string_view source);

/// Whether a compiler reads other tokens in `source` than `tokenize` does, as when a backslash cuts a word in two.
[[nodiscard]] bool is_obscurely_spelled(std::string_view source);

}  // namespace warpsmith
