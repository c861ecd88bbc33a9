#include "harness/compile/outline.hpp"

#include <algorithm>
#include <initializer_list>

#include "harness/compile/macros.hpp"

namespace warpsmith {
namespace {

using Kind = Declaration::Kind;

constexpr int max_template_depth = 64;

bool is_one_of(const Token& token, std::initializer_list<std::string_view> texts) {
  return std::ranges::find(texts, token.text) != texts.end();
}

bool opens(const Token& token) { return is_one_of(token, {"(", "[", "{"}); }

/// Words whose brackets are not a parameter list.
bool is_attribute(const Token& token) {
  return is_one_of(token, {"__launch_bounds__", "__attribute__", "__cluster_dims__", "__maxnreg__", "__align__",
                           "alignas", "decltype", "__declspec", "requires", "static_assert", "noexcept"});
}

class Splitter {
 public:
  Splitter(const Outline& outline, std::vector<bool> conditional)
      : outline_(outline), code_(outline.code), conditional_(std::move(conditional)) {}

  std::vector<Declaration> split() {
    std::vector<Declaration> declarations;
    std::vector<std::string_view> scopes;
    for (std::size_t at = 0; at < code_.size();) {
      if (code_[at] == "}" || code_[at] == ";") {
        if (code_[at++] == "}" && !scopes.empty()) scopes.pop_back();
      } else if (const std::size_t brace = scope_opened_at(at)) {
        const Token& name = code_[brace - 1];
        const bool named = name.kind == Token::Kind::word && name != "namespace";
        scopes.push_back(named ? name.text : scopes.empty() ? std::string_view() : scopes.back());
        at = brace + 1;
      } else {
        Declaration declaration = read(at);
        declaration.nested = !scopes.empty() || conditional_[at] || conditional_[declaration.end - 1];
        if (!scopes.empty()) declaration.scope = scopes.back();
        at = declaration.end;
        declarations.push_back(std::move(declaration));
      }
    }
    return declarations;
  }

 private:
  [[nodiscard]] bool is(std::size_t at, std::string_view text) const { return at < code_.size() && code_[at] == text; }

  /// The position of the `{` if a namespace or a linkage block starts here, else 0.
  [[nodiscard]] std::size_t scope_opened_at(std::size_t at) const {
    if (is(at, "extern") && is(at + 1, "\"C\"") && is(at + 2, "{")) return at + 2;
    if (is(at, "inline")) ++at;
    if (!is(at, "namespace")) return 0;
    while (at < code_.size() && (code_[at].kind == Token::Kind::word || is(at, "::"))) ++at;
    return is(at, "{") ? at : 0;
  }

  /// The position of the `>` that closes the `<` at `open`; `open` itself if that was a comparison.
  [[nodiscard]] std::size_t closing_angle(std::size_t open) const {
    int depth = 0;
    for (std::size_t at = open; at < code_.size() && !is_one_of(code_[at], {";", "{"}); ++at) {
      if (opens(code_[at])) at = closing_bracket(code_, at);
      if (is(at, "<")) ++depth;
      if (is_one_of(code_[at], {">", ">>>"})) depth -= static_cast<int>(code_[at].text.size());
      if (depth <= 0) return at;
      // Or each `<` of a long row would be followed to its end.
      if (depth > max_template_depth) break;
    }
    return open;
  }

  /// A macro's call on a line of its own needs no semicolon.
  [[nodiscard]] std::size_t end_of_macro_call(std::size_t first) const {
    if (!outline_.is_macro(code_[first].text) || !is(first + 1, "(")) return 0;
    const std::size_t end = closing_bracket(code_, first + 1) + 1;
    if (end == code_.size() || is(end, ";")) return end;
    return code_[end].line > code_[end - 1].line && !is(end, "{") ? end : 0;
  }

  /// What is known part of the way through a declaration.
  struct Reading {
    Declaration found;
    std::size_t name = 0;  ///< The last word, which is the name if `(`, `=` or the like comes next.
    bool is_type = false;
    bool is_operator = false;
    bool initialised = false;
  };

  [[nodiscard]] Declaration read(std::size_t first) const {
    Reading reading{{.first = first, .end = end_of_macro_call(first)}, first};
    Declaration& found = reading.found;
    if (found.end != 0) return found;

    std::size_t at = first;
    for (; at < code_.size() && !is_one_of(code_[at], {";", "}"}); ++at) {
      if (is_attribute(code_[at]) && is(at + 1, "(")) {
        at = closing_bracket(code_, at + 1);
      } else {
        at = found.parameters == 0 ? read_head(reading, at) : read_after_parameters(found, at);
      }
      if (found.body != 0) break;
    }
    found.end = std::min(at + 1, code_.size());
    if (found.parameters == 0 && !reading.initialised) found.names.push_back(code_[reading.name].text);
    classify(found, reading.is_type);
    return found;
  }

  // Each of the next three takes the token at `at`, and returns the position of the last one that it used.

  std::size_t read_head(Reading& reading, std::size_t at) const {
    auto& [found, name, is_type, is_operator, initialised] = reading;
    const Token& token = code_[at];
    if (initialised) {
      initialised = token != ",";
      if (token == "<" && code_[at - 1].kind == Token::Kind::word) return closing_angle(at);
      return opens(token) ? closing_bracket(code_, at) : at;
    }
    if (token == "(" && (is_operator || !is(at + 1, "*"))) {
      const bool is_member = name > found.first && is(name - 1, "::");
      found.parameters = at;
      found.names.assign(is_member || is_operator ? 0 : 1, code_[name].text);
      return closing_bracket(code_, at);
    }
    if (is_operator) return at;
    if (token == "<") return closing_angle(at);
    if (opens(token) || is_one_of(token, {",", "=", ":", "final"})) found.names.push_back(code_[name].text);
    if (opens(token)) return read_bracket(found, at);
    initialised = token == "=";
    is_operator = token == "operator";
    is_type = is_type || is_one_of(token, {"struct", "class", "union", "enum", "typedef", "using", "namespace"});
    if (token.kind == Token::Kind::word && token != "final") name = at;
    return at;
  }

  std::size_t read_after_parameters(Declaration& found, std::size_t at) const {
    if (!opens(code_[at])) return at;
    const std::size_t close = closing_bracket(code_, at);
    // In `Type::Type() : member{0} {`, the first braces are not the body.
    if (is(at, "{") && !is(close + 1, ",") && !is(close + 1, "{")) found.body = at;
    return close;
  }

  /// Skips a bracket, noting the names that it declares: an enum's values, or a function pointer.
  std::size_t read_bracket(Declaration& found, std::size_t open) const {
    const std::size_t close = closing_bracket(code_, open);
    const bool is_enum = std::find(&code_[found.first], &code_[open], "enum") != &code_[open];
    for (std::size_t at = open; at < close && (is_enum || is(open, "(")); ++at) {
      if (code_[at].kind == Token::Kind::word) found.names.push_back(code_[at].text);
    }
    return is(open, "(") && is(close + 1, "(") ? closing_bracket(code_, close + 1) : close;
  }

  void classify(Declaration& found, bool is_type) const {
    const std::size_t first = found.first;
    const bool has_no_name = is(first, "static_assert") || (is(first, "using") && is(first + 1, "namespace")) ||
                             (is(first, "template") && !is(first + 1, "<"));
    if (has_no_name) {
      found.names.clear();
    } else if (found.body != 0) {
      found.kind = Kind::function;
    } else if (!is_type) {
      found.kind = found.parameters != 0 ? Kind::prototype : Kind::variable;
    }
  }

  const Outline& outline_;
  const std::vector<Token>& code_;
  std::vector<bool> conditional_;
};

/// `word`, and the macros whose bodies hold it, directly or through others.
Names macros_leading_to(std::string_view word, const std::map<std::string_view, Names>& macros) {
  std::multimap<std::string_view, std::string_view> users;
  for (const auto& [name, body] : macros) {
    for (const std::string_view used : body) users.emplace(used, name);
  }
  Names found;
  for (std::vector pending{word}; !pending.empty();) {
    const std::string_view next = pending.back();
    pending.pop_back();
    if (!found.insert(next).second) continue;
    const auto [first, last] = users.equal_range(next);
    for (auto user = first; user != last; ++user) pending.push_back(user->second);
  }
  return found;
}

/// Empty if the expansion of a macro holds anything else, or a function that runs without being named.
std::vector<std::string_view> functions_defined_by(std::string_view expansion) {
  if (expansion.find('#') != std::string_view::npos) return {};
  const Outline outline(expansion);
  std::vector<std::string_view> names;
  for (const Declaration& each : outline.declarations) {
    if (each.kind != Kind::function || each.names.empty() || outline.head_words(each).contains("constructor"))
      return {};
    names.push_back(each.names[0]);
  }
  return names;
}

}  // namespace

Outline::Outline(std::string_view source) : tokens(tokenize(source)), directives(directives_in(tokens)) {
  std::vector<bool> conditional;
  int depth = 0;
  auto next = directives.begin();
  for (const Token& token : tokens) {
    if (token.directive == 0) {
      code.push_back(token);
      conditional.push_back(depth > 0);
    } else if (next != directives.end() && &token == next->tokens.data()) {
      depth += static_cast<int>(next->opens_conditional()) - static_cast<int>(next->name() == "endif");
      ++next;
    }
  }
  for (const Directive& directive : directives) {
    if (directive.name() != "define" || directive.subject().empty()) continue;
    Names& body = macros_[directive.subject()];
    for (const Token& token : directive.tokens.subspan(3)) body.insert(token.text);
  }
  declarations = Splitter(*this, std::move(conditional)).split();
  if (!macros_.empty()) expand_macro_calls();
}

void Outline::expand_macro_calls() {
  MacroExpander expander(directives, false);
  const Names pasting = macros_leading_to("#", macros_);
  for (Declaration& declaration : declarations) {
    for (std::size_t at = declaration.first; at < declaration.end; ++at) {
      if (!is_macro(code[at].text)) continue;
      const std::size_t last = at + 1 < code.size() && code[at + 1] == "(" ? closing_bracket(code, at + 1) : at;
      const bool is_whole = at == declaration.first && last + 1 == declaration.end && declaration.names.empty();
      if (!is_whole && !pasting.contains(code[at].text)) continue;
      const std::string& text = expansions_[at] = expander.expand(std::span(code).subspan(at, last + 1 - at));
      if (is_whole) declaration.names = functions_defined_by(text);
      if (is_whole) declaration.is_generated = !declaration.names.empty();
      at = last;
    }
  }
}

std::string Outline::text_of(const Declaration& declaration) const {
  const auto at = [&](std::size_t i) { return std::ranges::lower_bound(tokens, code[i].offset, {}, &Token::offset); };
  return without_layout({at(declaration.first), at(declaration.end - 1) + 1});
}

bool Outline::pastes_tokens() const {
  const auto pastes = [](const Token& a, const Token& b) { return a == "#" && b == "#" && a.end() == b.offset; };
  return std::ranges::adjacent_find(tokens, pastes) != tokens.end();
}

Names Outline::pastable(const Names& names) const {
  Names pieces;
  for (const Token& token : tokens) pieces.insert(token.text);
  Names found;
  for (const std::string_view name : names) {
    std::vector<bool> spelled(name.size() + 1);
    spelled[0] = true;
    for (std::size_t from = 0; from < name.size(); ++from) {
      for (std::size_t to = from + 1; spelled[from] && to <= name.size(); ++to) {
        if (to - from < name.size() && pieces.contains(name.substr(from, to - from))) spelled[to] = true;
      }
    }
    if (spelled.back()) found.insert(name);
  }
  return found;
}

void Outline::add_word(std::string_view word, Names& to) const {
  for (std::vector pending{word}; !pending.empty();) {
    const std::string_view next = pending.back();
    pending.pop_back();
    if (!to.insert(next).second) continue;
    if (const auto macro = macros_.find(next); macro != macros_.end()) {
      pending.insert(pending.end(), macro->second.begin(), macro->second.end());
    }
  }
}

Names Outline::words(std::size_t first, std::size_t end) const {
  Names found;
  for (std::size_t at = first; at < end; ++at) add_word(code[at].text, found);
  for (auto call = expansions_.lower_bound(first); call != expansions_.end() && call->first < end; ++call) {
    for (const Token& token : tokenize(call->second)) add_word(token.text, found);
  }
  if (first >= end) return found;
  // `#pragma unroll STEPS` may be a constant's only use.
  for (auto directive = std::ranges::lower_bound(directives, code[first].offset, {}, &Directive::offset);
       directive != directives.end() && directive->offset() < code[end - 1].offset; ++directive) {
    if (directive->name() != "pragma" || directive->tokens.size() <= 3) continue;
    for (const Token& token : directive->tokens.subspan(3)) add_word(token.text, found);
  }
  return found;
}

Names Outline::head_words(const Declaration& declaration) const {
  return words(declaration.first, declaration.body != 0 ? declaration.body : declaration.end);
}

std::vector<bool> Outline::reached(std::string_view text,
                                   const std::function<bool(const Declaration&)>& is_root) const {
  std::multimap<std::string_view, std::size_t> unreached;
  std::vector<std::size_t> pending;
  for (std::size_t i = 0; i < declarations.size(); ++i) {
    if (is_root(declarations[i])) pending.push_back(i);
    for (const std::string_view name : declarations[i].names) unreached.emplace(name, i);
  }
  const auto follow = [&](const Names& names) {
    for (const std::string_view name : names) {
      const auto [from, to] = unreached.equal_range(name);
      for (auto entry = from; entry != to; ++entry) pending.push_back(entry->second);
      unreached.erase(from, to);
    }
  };
  Names named;
  for (const Token& token : tokenize(text)) add_word(token.text, named);
  follow(named);

  std::vector<bool> result(declarations.size());
  while (!pending.empty()) {
    const std::size_t next = pending.back();
    pending.pop_back();
    if (!result[next]) follow(words(declarations[next].first, declarations[next].end));
    result[next] = true;
  }
  return result;
}

bool Outline::is_constant(const Declaration& variable) const {
  std::size_t end = variable.first;
  while (end < variable.end && !is_one_of(code[end], {"=", "{"})) ++end;
  const Names head = words(variable.first, end);
  return has_any(head, {"constexpr", "const"}) && !has_any(head, {"[", "*", "__device__", "__constant__"});
}

bool has_any(const Names& words, std::initializer_list<std::string_view> wanted) {
  return std::ranges::any_of(wanted, [&](std::string_view word) { return words.contains(word); });
}

std::vector<Method> functions_of(const Outline& outline, const Declaration& declaration) {
  if (declaration.kind == Kind::function) return {{declaration.first, declaration.parameters, declaration.body}};
  if (declaration.kind != Kind::other) return {};
  const std::vector<Token>& code = outline.code;
  std::vector<Method> methods;
  Method next{declaration.first};
  for (std::size_t at = declaration.first; at < declaration.end; ++at) {
    if (code[at] == "(") {
      if (next.parameters == 0 && at > next.first && !is_attribute(code[at - 1])) next.parameters = at;
      at = closing_bracket(code, at);
    } else if (code[at] == "{" && next.parameters != 0) {
      next.body = at;
      at = closing_bracket(code, at);
      // In `Type() : member{0} {`, the first braces are not the body.
      if (at + 1 < code.size() && is_one_of(code[at + 1], {",", "{"})) continue;
      // Nor are they in `struct Tile : Base<size(4)> {`.
      if (!is_one_of(code[next.body - 1], {">", ">>>"}) || at + 1 >= code.size() || code[at + 1] != ";") {
        methods.push_back(next);
      } else {
        at = next.body;
      }
      next = {at + 1};
    } else if (is_one_of(code[at], {"{", "}", ";"})) {
      next = {at + 1};
    }
  }
  return methods;
}

std::size_t closing_bracket(const std::vector<Token>& tokens, std::size_t open) {
  int depth = 0;
  for (std::size_t at = open; at < tokens.size(); ++at) {
    if (opens(tokens[at])) ++depth;
    if (is_one_of(tokens[at], {")", "]", "}"}) && --depth <= 0) return at;
  }
  return tokens.size() - 1;
}

}  // namespace warpsmith
