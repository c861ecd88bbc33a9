#include "harness/infer/reading/code.hpp"

#include <algorithm>

#include "harness/base/text.hpp"

namespace warpsmith::infer {

std::vector<Token> with_operators_joined(std::span<const Token> tokens) {
  std::vector<Token> joined;
  bool is_in_launch = false;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    Token token = tokens[at];
    const auto is_thrice = [&](std::string_view sign) {
      return token == sign && is_at(tokens, at + 1, {sign}) && is_at(tokens, at + 2, {sign});
    };
    // Some editors write a launch as `<< <grid, block>> >`.
    if (is_thrice("<") || (is_in_launch && is_thrice(">"))) {
      token.text = token == "<" ? "<<<" : ">>>";
      at += 2;
    } else if (token.kind == Token::Kind::symbol && at + 1 < tokens.size() && token.end() == tokens[at + 1].offset) {
      const std::string_view pair(token.text.data(), token.text.size() + tokens[at + 1].text.size());
      if (is_among(pair, {"==", "!=", "<=", ">=", "&&", "||", "++", "--",
                          "+=", "-=", "*=", "/=", "%=", "|=", "&=", "^=", "->", "<<"})) {
        token.text = pair;
        ++at;
      }
    }
    if (token == "<<<" || token == ">>>" || token == ";") is_in_launch = token == "<<<";
    joined.push_back(token);
  }
  return joined;
}

bool is_among(std::string_view word, Words choices) { return std::ranges::find(choices, word) != choices.end(); }

bool is_at(Code code, std::size_t at, Words choices) { return at < code.size() && is_among(code[at].text, choices); }

bool is_word_at(Code code, std::size_t at) { return at < code.size() && code[at].kind == Token::Kind::word; }

bool is_named_like(std::string_view name, Words parts) {
  const std::string plain = replace_all(lower_case(name), "_", "");
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(plain, part); });
}

std::size_t find_run(Code code, Words run, std::size_t from) {
  const Code rest = part_of(code, from);
  return code.size() - (rest.end() - std::ranges::search(rest, run, {}, &Token::text).begin());
}

std::size_t partner_of(Code code, std::size_t open) {
  const std::string_view opening = code[open].text;
  const std::string_view closing = opening == "(" ? ")" : opening == "[" ? "]" : "}";
  std::size_t at = open;
  for (int depth = 1; depth > 0 && at + 1 < code.size();) {
    ++at;
    depth += static_cast<int>(code[at] == opening) - static_cast<int>(code[at] == closing);
  }
  return at;
}

std::size_t end_of_angles(Code code, std::size_t open) {
  if (!is_at(code, open, {"<"}) || !is_word_at(code, open - 1)) return open;
  int depth = 0;
  for (std::size_t at = open; at < code.size() && !is_at(code, at, {";", "{", ")", "]", "&&", "||"}); ++at) {
    if (is_at(code, at, {"(", "["})) at = partner_of(code, at);
    if (code[at] == "<") ++depth;
    if (is_at(code, at, {">", ">>>"})) depth -= static_cast<int>(code[at].text.size());
    if (depth <= 0) return at;
  }
  return open;
}

Code part_of(Code code, std::size_t first, std::size_t end) {
  end = std::min(end, code.size());
  return first < end ? code.subspan(first, end - first) : Code();
}

std::size_t find_outside_brackets(Code code, Words choices, std::size_t from) {
  for (std::size_t at = from; at < code.size(); ++at) {
    if (is_at(code, at, choices)) return at;
    at = is_at(code, at, {"(", "[", "{"}) ? partner_of(code, at) : end_of_angles(code, at);
  }
  return code.size();
}

std::vector<Code> split_at_commas(Code code) {
  std::vector<Code> parts;
  for (std::size_t first = 0; first < code.size();) {
    const std::size_t end = find_outside_brackets(code, {","}, first);
    parts.push_back(part_of(code, first, end));
    first = end + 1;
  }
  return parts;
}

bool follows_gap(Code code, std::size_t at) { return at > 0 && code[at - 1].end() != code[at].offset; }

std::string spelling_of(Code code) {
  std::string text;
  for (std::size_t at = 0; at < code.size(); ++at) text.append(follows_gap(code, at) ? " " : "").append(code[at].text);
  return text;
}

}  // namespace warpsmith::infer
