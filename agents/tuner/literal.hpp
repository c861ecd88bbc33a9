#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "harness/compile/tokens.hpp"

namespace warpsmith::agents {

using Tokens = std::span<const Token>;

/// A whole number in a source, small enough to be a size.
struct Literal {
  std::int64_t value;
  std::size_t offset;  ///< Of its digits, without its prefix or suffix.
  std::size_t length;
  int base;
};

[[nodiscard]] std::optional<Literal> read_literal(const Token& token);

/// A literal in any number of brackets, and nothing else.
[[nodiscard]] std::optional<Literal> lone_literal(Tokens tokens);

[[nodiscard]] bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words);
[[nodiscard]] bool is_integer_type(std::string_view word);

/// The tokens before the first of `ends` outside brackets, or before the bracket that closes around them.
[[nodiscard]] Tokens up_to(Tokens tokens, std::initializer_list<std::string_view> ends);

}  // namespace warpsmith::agents
