#include "harness/compile/macros.hpp"

#include <algorithm>

#include "harness/compile/editor.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view rest_of_arguments = "__VA_ARGS__";
constexpr int max_macro_depth = 64;

}  // namespace

MacroExpander::MacroExpander(const std::vector<Directive>& directives, bool keeps_constants) {
  for (const Directive& directive : directives) {
    if (directive.name() != "define" || directive.subject().empty()) continue;
    const std::span<const Token> tokens = directive.tokens;
    Definition macro{directive.offset()};
    std::size_t body = 3;
    if (directive.word(3) == "(" && tokens[3].offset == tokens[2].end()) {
      macro.parameters.emplace();
      for (++body; body < tokens.size() && tokens[body++] != ")";) {
        const Token& token = tokens[body - 1];
        if (token != ",") macro.parameters->emplace_back(token == "..." ? rest_of_arguments : token.text);
      }
    }
    if (keeps_constants && !macro.parameters) continue;
    macro.body = pieces_of(tokens.subspan(body));
    definitions_.emplace(directive.subject(), std::move(macro));
  }
}

std::string MacroExpander::expand(std::span<const Token> code) {
  offset_ = code.front().offset;
  std::string text;
  for (const Piece& piece : expanded(pieces_of(code))) text.append(piece.follows_gap ? " " : "").append(piece.text);
  return bytes_left_ > 0 ? text : "";
}

MacroExpander::Pieces MacroExpander::pieces_of(std::span<const Token> tokens) {
  Pieces pieces;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const bool follows_gap = at == 0 || tokens[at].offset > tokens[at - 1].end();
    if (!follows_gap && tokens[at] == "#" && pieces.back().text == "#") {
      pieces.back().text = "##";
    } else {
      pieces.push_back({std::string(tokens[at].text), follows_gap});
    }
  }
  return pieces;
}

/// `at` goes from the `(` to the `)`.
MacroExpander::Arguments MacroExpander::take_arguments(const Definition& macro, const Pieces& code, std::size_t& at) {
  const std::vector<std::string>& names = *macro.parameters;
  Arguments arguments;
  for (const std::string& name : names) arguments[name];
  std::size_t next = 0;
  for (int depth = 0; ++at < code.size();) {
    const std::string& text = code[at].text;
    depth += static_cast<int>(text == "(") - static_cast<int>(text == ")");
    if (depth < 0) break;
    if (text == "," && depth == 0 && next + 1 < names.size()) {
      ++next;
    } else if (!names.empty()) {
      arguments[names[next]].push_back(code[at]);
    }
  }
  return arguments;
}

const MacroExpander::Definition* MacroExpander::definition_of(const std::string& name) const {
  const Definition* latest = nullptr;
  const auto [first, last] = definitions_.equal_range(name);
  for (auto each = first; each != last && each->second.offset < offset_; ++each) latest = &each->second;
  return in_progress_.contains(name) ? nullptr : latest;
}

std::string MacroExpander::as_string_literal(const Pieces& pieces) {
  std::string text = "\"";
  for (const Piece& piece : pieces) {
    if (piece.text.find_first_of("\"\\") == std::string::npos) text += piece.text;
  }
  return text + '"';
}

MacroExpander::Pieces MacroExpander::substituted(const Definition& macro, const Arguments& arguments) {
  const Pieces& body = macro.body;
  const auto is = [&](std::size_t at, std::string_view text) { return at < body.size() && body[at].text == text; };
  Pieces result;
  for (std::size_t at = 0; at < body.size() && bytes_left_ > 0; ++at) {
    if (is(at, "##") || is(at, "#")) continue;
    const bool is_pasted_on = is(at - 1, "##") && !result.empty() && result.back().text != ",";
    Pieces pieces{body[at]};
    if (const auto argument = arguments.find(body[at].text); is(at - 1, "#")) {
      pieces[0].text = as_string_literal(argument == arguments.end() ? Pieces() : argument->second);
    } else if (argument != arguments.end()) {
      pieces = is(at - 1, "##") || is(at + 1, "##") ? argument->second : expanded(argument->second);
      if (pieces.empty()) pieces.emplace_back();
      pieces[0].follows_gap = body[at].follows_gap;
    }
    for (const Piece& piece : pieces) bytes_left_ -= std::ssize(piece.text) + 1;
    if (is_pasted_on) result.back().text += pieces[0].text;
    result.insert(result.end(), pieces.begin() + (is_pasted_on ? 1 : 0), pieces.end());
  }
  return result;
}

MacroExpander::Pieces MacroExpander::expanded(const Pieces& code) {
  if (++depth_ > max_macro_depth) bytes_left_ = 0;
  Pieces result;
  for (std::size_t at = 0; at < code.size() && bytes_left_ > 0; ++at) {
    const Piece& name = code[at];
    const Definition* macro = definition_of(name.text);
    if (macro == nullptr || (macro->parameters && (at + 1 == code.size() || code[at + 1].text != "("))) {
      result.push_back(name);
      bytes_left_ -= std::ssize(name.text) + 1;
      continue;
    }
    const Pieces replacement =
        substituted(*macro, macro->parameters ? take_arguments(*macro, code, ++at) : Arguments());
    in_progress_.insert(name.text);
    const Pieces pieces = expanded(replacement);
    in_progress_.erase(name.text);
    result.insert(result.end(), pieces.begin(), pieces.end());
  }
  --depth_;
  return result;
}

std::string with_macro_calls_expanded(std::string_view source) {
  const Outline outline(source);
  const std::vector<Token>& code = outline.code;
  MacroExpander expander(outline.directives, true);
  Editor editor(source, outline);
  for (std::size_t at = 0; at + 1 < code.size(); ++at) {
    if (!outline.is_macro(code[at].text) || code[at + 1] != "(") continue;
    const std::size_t end = closing_bracket(code, at + 1) + 1;
    std::string text = expander.expand(std::span(code).subspan(at, end - at));
    std::erase(text, '\n');
    editor.blank(at, end);
    editor.insert(code[at].offset, text);
    at = end - 1;
  }
  return editor.result();
}

}  // namespace warpsmith
