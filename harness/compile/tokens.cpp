#include "harness/compile/tokens.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

namespace warpsmith {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word_part(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' || (c & 0x80) != 0;
}

/// The length of a backslash that joins two lines, with its line end; 0 if `rest` does not start with one.
std::size_t splice_length(std::string_view rest) {
  if (rest.starts_with("\\\n")) return 2;
  return rest.starts_with("\\\r\n") ? 3 : 0;
}

std::size_t through(std::string_view rest, std::string_view closer, std::size_t from) {
  const std::size_t at = rest.find(closer, from);
  return at == std::string_view::npos ? rest.size() : at + closer.size();
}

/// The length of the comment, blank or joined line end at the start of `rest`; 0 if there is none.
std::size_t gap_length(std::string_view rest) {
  if (rest.starts_with("/*")) return through(rest, "*/", 2);
  if (rest.starts_with("//")) {
    std::size_t n = 2;
    while (n < rest.size() && rest[n] != '\n') n += std::max<std::size_t>(splice_length(rest.substr(n)), 1);
    return n;
  }
  return std::string_view(" \t\r\f\v").find(rest[0]) != std::string_view::npos ? 1 : splice_length(rest);
}

std::size_t quoted_length(std::string_view rest) {
  std::size_t n = 1;
  while (n < rest.size() && rest[n] != rest[0] && rest[n] != '\n') {
    n += rest[n] == '\\' ? std::max<std::size_t>(splice_length(rest.substr(n)), 2) : 1;
  }
  return n < rest.size() && rest[n] == rest[0] ? n + 1 : std::min(n, rest.size());
}

std::size_t number_length(std::string_view rest) {
  std::size_t n = 1;
  for (; n < rest.size(); ++n) {
    const bool exponent_sign =
        (rest[n] == '+' || rest[n] == '-') && std::string_view("eEpP").find(rest[n - 1]) != std::string_view::npos;
    const bool separator = rest[n] == '\'' && n + 1 < rest.size() && is_word_part(rest[n + 1]);
    if (!is_word_part(rest[n]) && rest[n] != '.' && !exponent_sign && !separator) break;
  }
  return n;
}

std::pair<Token::Kind, std::size_t> next_token(std::string_view rest) {
  using enum Token::Kind;
  if (is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1])))
    return {number, number_length(rest)};
  if (rest[0] == '"' || rest[0] == '\'') return {literal, quoted_length(rest)};
  if (is_word_part(rest[0])) {
    const std::size_t n = std::ranges::find_if_not(rest, is_word_part) - rest.begin();
    const std::string_view text = rest.substr(0, n);
    const bool raw = text == "R" || text == "LR" || text == "uR" || text == "UR" || text == "u8R";
    if (raw && rest.substr(n).starts_with('"')) {
      const std::string_view head = rest.substr(n + 1, 17);
      return {literal, through(rest, ")" + std::string(head.substr(0, head.find('('))) + "\"", n)};
    }
    return {word, n};
  }
  for (const std::string_view joined : {"::", "<<<", ">>>", "..."}) {
    if (rest.starts_with(joined)) return {symbol, joined.size()};
  }
  return {symbol, 1};
}

}  // namespace

std::vector<Token> tokenize(std::string_view source) {
  std::vector<Token> tokens;
  int line = 1;
  int directives = 0;
  int directive = 0;
  bool at_line_start = true;
  for (std::size_t at = source.starts_with("\xEF\xBB\xBF") ? 3 : 0; at < source.size();) {
    const std::string_view rest = source.substr(at);
    std::size_t length = gap_length(rest);
    if (rest[0] == '\n') {
      length = 1;
      directive = 0;
      at_line_start = true;
    } else if (length == 0) {
      if (at_line_start && rest[0] == '#') directive = ++directives;
      at_line_start = false;
      const auto [kind, size] = next_token(rest);
      length = size;
      tokens.push_back({kind, rest.substr(0, length), at, line, directive});
    }
    line += static_cast<int>(std::ranges::count(rest.substr(0, length), '\n'));
    at += length;
  }
  return tokens;
}

std::vector<Directive> directives_in(std::span<const Token> tokens) {
  std::vector<Directive> directives;
  for (std::size_t at = 0, end = 0; at < tokens.size(); at = end) {
    while (end < tokens.size() && tokens[end].directive == tokens[at].directive) ++end;
    if (tokens[at].directive != 0) directives.push_back({tokens.subspan(at, end - at)});
  }
  return directives;
}

bool defines_if_undefined(const Directive& test, const Directive& definition) {
  return test.name() == "ifndef" && definition.name() == "define" && test.subject() == definition.subject() &&
         std::to_address(test.tokens.end()) == definition.tokens.data();
}

std::string without_layout(std::span<const Token> tokens) {
  std::string code;
  const Token* previous = nullptr;
  for (const Token& token : tokens) {
    if (previous != nullptr) {
      // A gap matters between symbols (`+ +`), and in a directive (`#define F (x)`).
      const bool both_symbols = token.kind == Token::Kind::symbol && previous->kind == Token::Kind::symbol;
      if (token.offset == previous->end() && (both_symbols || token.directive != 0)) code += '\1';
      code += token.directive == previous->directive ? ' ' : '\n';
    }
    code += token.text;
    previous = &token;
  }
  return code;
}

std::string plainly_spelled(std::string_view source) {
  constexpr std::array<std::pair<std::string_view, char>, 3> digraphs{{{"%:", '#'}, {"<%", '{'}, {"%>", '}'}}};
  std::string plain;
  std::size_t owed_lines = 0;
  for (std::size_t at = 0; at < source.size(); ++at) {
    const std::size_t next = source[at] == '\\' ? source.find_first_not_of(" \t\f\v", at + 1) : std::string_view::npos;
    if (next != std::string_view::npos && (source[next] == '\n' || source[next] == '\r')) {
      ++owed_lines;
      at = next;
    } else if (source[at] == '\n' || source[at] == '\r') {
      plain.append(1 + std::exchange(owed_lines, 0), '\n');
    } else {
      plain += source[at] == '\0' ? ' ' : source[at];
    }
  }
  // Not in literals, where `%:` is what it seems.
  const std::vector<Token> tokens = tokenize(plain);
  for (const Token& token : tokens) {
    for (const auto& [digraph, meaning] : digraphs) {
      if (token.kind != Token::Kind::symbol || plain.compare(token.offset, 2, digraph) != 0) continue;
      // The second `%:` of a `%:%:` must touch the first.
      const bool follows_hash = token.offset >= 2 && plain.compare(token.offset - 2, 2, " #") == 0;
      plain[token.offset] = follows_hash ? meaning : ' ';
      plain[token.offset + 1] = follows_hash ? ' ' : meaning;
    }
  }
  return plain;
}

bool is_obscurely_spelled(std::string_view source) {
  const std::string plain = plainly_spelled(source);
  const auto same = [](const Token& a, const Token& b) {
    // A long literal may be continued by a backslash.
    return a.kind == b.kind && a.directive == b.directive && (a.kind == Token::Kind::literal || a.text == b.text);
  };
  return !std::ranges::equal(tokenize(source), tokenize(plain), same);
}

}  // namespace warpsmith
