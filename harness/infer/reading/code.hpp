#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/compile/tokens.hpp"

namespace warpsmith::infer {

/// Tokens in which an operator such as `+=` or `->` is one.
using Code = std::span<const Token>;
using Words = std::initializer_list<std::string_view>;

[[nodiscard]] std::vector<Token> with_operators_joined(std::span<const Token> tokens);

/// False past either end.
[[nodiscard]] bool is_at(Code code, std::size_t at, Words choices);
[[nodiscard]] bool is_word_at(Code code, std::size_t at);
[[nodiscard]] bool is_among(std::string_view word, Words choices);

/// Whether a name holds one of these, in any letter case.
[[nodiscard]] bool is_named_like(std::string_view name, Words parts);

/// Where the tokens next follow one another; `code.size()` if nowhere.
[[nodiscard]] std::size_t find_run(Code code, Words run, std::size_t from = 0);
[[nodiscard]] inline bool has_run(Code code, Words run) { return find_run(code, run) < code.size(); }

/// The partner of a `(`, `[` or `{`; the last position if it has none.
[[nodiscard]] std::size_t partner_of(Code code, std::size_t open);

/// The end of the template arguments that start at `open`; `open` itself if none do.
[[nodiscard]] std::size_t end_of_angles(Code code, std::size_t open);

/// code[first, end), as far as it exists.
[[nodiscard]] Code part_of(Code code, std::size_t first, std::size_t end = SIZE_MAX);

[[nodiscard]] inline bool holds_place(Code code, const Token& place) {
  return &place >= code.data() && &place < code.data() + code.size();
}

/// What a bracket holds.
[[nodiscard]] inline Code inside(Code code, std::size_t open) {
  return part_of(code, open + 1, partner_of(code, open));
}

/// The first of `choices` outside all brackets; `code.size()` if there is none.
[[nodiscard]] std::size_t find_outside_brackets(Code code, Words choices, std::size_t from = 0);

[[nodiscard]] std::vector<Code> split_at_commas(Code code);

/// On one line, with a space wherever the source has a gap.
[[nodiscard]] std::string spelling_of(Code code);
[[nodiscard]] bool follows_gap(Code code, std::size_t at);

}  // namespace warpsmith::infer
