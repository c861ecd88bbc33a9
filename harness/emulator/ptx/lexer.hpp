#pragma once

#include <string_view>

#include "harness/emulator/ptx/syntax.hpp"

namespace warpsmith::emulator::ptx {

struct Token {
  /// A dotted word is a directive, a type or a modifier.
  enum class Kind : std::uint8_t { end, word, dotted, number, string, punctuation };
  Kind kind = Kind::end;
  std::string_view text;
};

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) { next(); }

  [[nodiscard]] const Token& peek() const { return token_; }
  [[nodiscard]] bool at(Token::Kind kind) const { return token_.kind == kind; }
  [[nodiscard]] bool at(std::string_view text) const { return token_.text == text; }

  /// Returns the token that it moves past.
  Token next();
  bool accept(std::string_view text);
  void expect(std::string_view text);
  std::string_view expect(Token::Kind kind, std::string_view what);

  /// A literal, or a constant expression of integers.
  [[nodiscard]] Number number() { return binary(0, 0); }

  /// Throws Rejection, pointing at the present token.
  [[noreturn]] void fail(std::string_view problem) const;

 private:
  void skip_blanks();
  [[nodiscard]] std::size_t end_of_word(std::size_t from) const;
  [[nodiscard]] std::size_t end_of_number(std::size_t from) const;
  [[nodiscard]] Number literal();
  [[nodiscard]] Number unary(int depth);
  [[nodiscard]] Number binary(int weakest, int depth);

  std::string_view text_;
  std::size_t position_ = 0;
  Token token_;
};

}  // namespace warpsmith::emulator::ptx
