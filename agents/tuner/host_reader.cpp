#include "agents/tuner/host_reader.hpp"

#include <algorithm>

namespace warpsmith::agents {
namespace {

bool is_size_type(std::string_view word) {
  return is_integer_type(word) || is_one_of(word, {"dim3", "const", "constexpr"});
}

bool is_declared_at(const Token& token) {
  const std::string_view before = (&token)[-1].text;
  if (!is_one_of((&token)[1].text, {"=", "(", "{"})) return false;
  if (before != ",") return is_size_type(before);
  // The second of `dim3 block(8, 8), grid(4, 4);`, but not an argument inside either.
  const Token* start = &token;
  while (!is_one_of(start[-1].text, {";", "{"})) --start;
  return is_size_type(start->text) && std::to_address(up_to({start, &token + 1}, {token.text}).end()) == &token;
}

/// Whether these start with `=`, `+=`, `>>=` or the like, and not with a comparison.
bool starts_assignment(Tokens tokens) {
  const auto sign = std::ranges::find_if_not(tokens, [](const Token& symbol) {
    return is_one_of(symbol.text, {"+", "-", "*", "/", "<", ">"});
  });
  if (tokens.end() - sign < 2 || sign[0] != "=" || sign[1] == "=") return false;
  return sign != tokens.begin() + 1 || !is_one_of(tokens[0].text, {"<", ">"});
}

}  // namespace

bool HostReader::is_bracketed(Tokens tokens) const {
  return tokens.size() > 2 && is_one_of(tokens[0].text, {"(", "{"}) &&
         code_.inside(tokens[0]).size() == tokens.size() - 2;
}

Tokens HostReader::definition_of(const Token& use) const {
  Tokens found;
  for (const Token& token : host_.body) {
    if (&token >= &use) break;
    if (token != use.text || !is_declared_at(token)) continue;
    const Token& next = (&token)[1];
    found = up_to(code_.after(next == "=" ? next : token), {",", ";"});
  }
  return found;
}

bool HostReader::is_assigned_again(std::string_view name) const {
  return std::ranges::any_of(host_.body, [&](const Token& token) {
    if (token != name || is_declared_at(token)) return false;
    const Tokens rest = code_.after(token);
    return starts_assignment(rest.size() > 2 && rest[0] == "." ? rest.subspan(2) : rest);
  });
}

std::vector<Tokens> HostReader::extents_of(Tokens size, Names& names) const {
  if (size.size() == 1) {
    const Tokens definition = definition_of(size[0]);
    if (definition.empty() || !names.insert(size[0].text).second) return {size};
    return extents_of(definition, names);
  }
  if (!size.empty() && size[0] == "dim3") size = size.subspan(1);
  return is_bracketed(size) ? arguments_in(code_.inside(size[0])) : std::vector{size};
}

Tokens HostReader::origin_of(Tokens extent, Names& names) const {
  constexpr int longest_chain = 6;
  for (int step = 0; step < longest_chain && extent.size() == 1 && extent[0].kind == Token::Kind::word; ++step) {
    names.insert(extent[0].text);
    const Tokens definition = definition_of(extent[0]);
    if (definition.empty()) break;
    extent = definition;
  }
  return extent;
}

std::vector<Tokens> HostReader::arithmetic_of(Tokens expression) const {
  std::vector<Tokens> parts{expression};
  Names seen;
  for (std::size_t next = 0; next < parts.size(); ++next) {
    const Tokens part = parts[next];
    for (const Token& token : part) {
      if (token.kind != Token::Kind::word || !seen.insert(token.text).second) continue;
      if (const Tokens definition = definition_of(token); !definition.empty()) parts.push_back(definition);
    }
  }
  return parts;
}

}  // namespace warpsmith::agents
