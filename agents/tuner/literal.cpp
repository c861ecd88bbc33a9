#include "agents/tuner/literal.hpp"

#include <algorithm>
#include <charconv>

#include "harness/base/text.hpp"

namespace warpsmith::agents {
namespace {

/// Above this, a number is a mask, a seed or a limit.
constexpr std::int64_t largest_size = 1 << 20;

}  // namespace

std::optional<Literal> read_literal(const Token& token) {
  if (token.kind != Token::Kind::number) return std::nullopt;
  const std::string text = lower_case(token.text.substr(0, token.text.find_last_not_of("uUlLzZ") + 1));
  const auto [prefix, base] = [&]() -> std::pair<std::size_t, int> {
    if (text.starts_with("0x")) return {2, 16};
    if (text.starts_with("0b")) return {2, 2};
    return text.size() > 1 && text[0] == '0' ? std::pair{1, 8} : std::pair{0, 10};
  }();
  const std::string digits = replace_all(text.substr(prefix), "'", "");
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  if (error != std::errc() || end != digits.data() + digits.size() || value > largest_size) return std::nullopt;
  return Literal{value, token.offset + prefix, text.size() - prefix, base};
}

std::optional<Literal> lone_literal(Tokens tokens) {
  const auto is_wrapped = [&](std::string_view open, std::string_view close) {
    return tokens.size() > 2 && tokens.front() == open && tokens.back() == close;
  };
  while (is_wrapped("(", ")") || is_wrapped("{", "}")) tokens = tokens.subspan(1, tokens.size() - 2);
  return tokens.size() == 1 ? read_literal(tokens[0]) : std::nullopt;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_integer_type(std::string_view word) {
  const bool is_sized = (word.starts_with("int") || word.starts_with("uint")) && word.ends_with("_t");
  return is_sized ||
         is_one_of(word, {"int", "unsigned", "signed", "long", "short", "uint", "size_t", "ptrdiff_t", "auto"});
}

Tokens up_to(Tokens tokens, std::initializer_list<std::string_view> ends) {
  std::size_t at = 0;
  for (int depth = 0; at < tokens.size(); ++at) {
    const std::string_view text = tokens[at].text;
    if (depth == 0 && is_one_of(text, ends)) break;
    if (is_one_of(text, {"(", "[", "{"})) ++depth;
    if (is_one_of(text, {")", "]", "}"}) && --depth < 0) break;
  }
  return tokens.first(at);
}

}  // namespace warpsmith::agents
