#include "harness/infer/reading/source_view.hpp"

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/compile/macros.hpp"

namespace warpsmith::infer {
namespace {

constexpr int deepest_lookup = 8;

std::optional<CallSite> call_at(Code code, std::size_t name) {
  if (!is_word_at(code, name) || is_at(code, name, {"if", "for", "while", "switch", "return", "sizeof"})) return {};
  CallSite call{.callee = code[name].text};
  std::size_t at = name + 1;
  if (const std::size_t end = end_of_angles(code, at); end != at) {
    call.template_arguments = split_at_commas(part_of(code, at + 1, end));
    at = end + 1;
  }
  if (is_at(code, at, {"<<<"})) {
    const std::size_t end = find_run(code, {">>>", "("}, at);
    call.geometry = split_at_commas(part_of(code, at + 1, end));
    at = end + 1;
  }
  if (!is_at(code, at, {"("})) return std::nullopt;
  call.arguments = split_at_commas(inside(code, at));
  while (is_at(code, name - 1, {"::"}) && is_word_at(code, name - 2)) name -= 2;
  call.code = part_of(code, name, partner_of(code, at) + 1);
  return call;
}

std::vector<Variable> fields_in(Code body) {
  std::vector<Variable> fields;
  for (std::size_t first = 0; first < body.size();) {
    if (is_at(body, first, {"public", "private", "protected"})) first += 2;
    const std::size_t end = find_outside_brackets(body, {";", "("}, first);
    const Code member = part_of(body, first, end);
    const bool has_brackets = is_at(body, end, {"("});
    if (!has_brackets && !is_at(member, 0, {"static", "typedef"}))
      std::ranges::copy(variables_declared_by(member), std::back_inserter(fields));
    const std::size_t last = has_brackets ? find_outside_brackets(body, {";", "{"}, end) : end;
    first = (is_at(body, last, {"{"}) ? partner_of(body, last) : last) + 1;
  }
  return fields;
}

/// The expression that a name was last given before the place, if that was for certain.
std::optional<Code> last_given(const Approach& approach, std::string_view name) {
  std::optional<Code> given;
  for (const Code statement : approach.statements) {
    if (is_at(statement, 0, {name}) && is_at(statement, 1, {"="})) given = part_of(statement, 2, statement.size() - 1);
    for (const Variable& variable : variables_declared_by(statement)) {
      if (variable.name == name) given = variable.initialiser;
    }
  }
  return given;
}

}  // namespace

std::vector<CallSite> calls_in(Code code) {
  std::vector<CallSite> calls;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (std::optional<CallSite> call = call_at(code, at)) calls.push_back(std::move(*call));
  }
  return calls;
}

SourceView::SourceView(const SourceFile& file, const std::vector<std::string>& compile_flags)
    : active_(active_text(file, compile_flags)) {
  active_.text = with_macro_calls_expanded(active_.text);
  outline_ = std::make_unique<Outline>(active_.text);
  code_ = with_operators_joined(outline_->code);
  for (const Directive& directive : outline_->directives) {
    if (directive.word(3) == "(" && !follows_gap(directive.tokens, 3)) continue;
    macros[directive.subject()] = macro_bodies_.emplace_back(with_operators_joined(part_of(directive.tokens, 3)));
  }
  for (std::size_t at = 0; (at = find_run(code_, {"namespace"}, at)) < code_.size(); ++at) {
    const std::size_t open = find_outside_brackets(code_, {"{", ";"}, at);
    if (open > at + 1 && is_at(code_, open, {"{"}))
      namespaces_.emplace_back(spelling_of(part_of(code_, at + 1, open)), inside(code_, open));
  }
  for (const Declaration& declaration : outline_->declarations) add_declaration(declaration);
}

Code SourceView::code_between(std::size_t first, std::size_t end) const {
  const auto position = [&](std::size_t at) -> std::size_t {
    if (at >= outline_->code.size()) return code_.size();
    return std::ranges::lower_bound(code_, outline_->code[at].offset, {}, &Token::offset) - code_.begin();
  };
  return part_of(code_, position(first), position(end));
}

void SourceView::add_declaration(const Declaration& declaration) {
  for (const Method& method : functions_of(*outline_, declaration)) add_function(declaration, method);
  const Code code = code_between(declaration.first, declaration.end);
  if (declaration.kind == Declaration::Kind::other) add_type(code);
  if (declaration.kind != Declaration::Kind::variable) return;
  for (const Variable& variable : variables_declared_by(code)) globals[variable.name] = variable;
}

std::string SourceView::scope_at(const Token& place) const {
  std::vector<std::string> names;
  for (const auto& [name, body] : namespaces_) {
    if (holds_place(body, place)) names.push_back(name);
  }
  return join(names, "::");
}

void SourceView::add_function(const Declaration& declaration, const Method& method) {
  Code head = code_between(method.first, method.parameters);
  if (!is_word_at(head, head.size() - 1)) return;
  const Token& name = head.back();
  Function function{.name = name.text, .line = std::max(name.line - active_.lines_ahead, 0)};
  std::size_t start = head.size() - 1;
  while (is_at(head, start - 1, {"::"}) && is_word_at(head, start - 2)) start -= 2;
  function.scope = scope_at(name);
  if (start + 1 < head.size())
    function.scope += (function.scope.empty() ? "" : "::") + spelling_of(part_of(head, start, head.size() - 2));
  function.qualified_name = function.scope + (function.scope.empty() ? "" : "::") + std::string(name.text);
  const bool is_of_a_type = is_at(head, head.size() - 2, {"::"}) &&
                            (start + 1 == head.size() || !has_run(code_, {"namespace", head[head.size() - 3].text}));
  function.is_method = declaration.kind != Declaration::Kind::function || is_of_a_type;
  if (is_at(head, 0, {"template"})) {
    const std::size_t end = end_of_angles(head, 1);
    function.template_parameters = parameters_in(part_of(head, 2, end));
    head = part_of(head, end + 1);
  }
  function.head = part_of(head, 0, head.size() - 1);
  function.parameters = parameters_in(inside(code_between(method.parameters, method.body), 0));
  function.body = code_between(method.body + 1, closing_bracket(outline_->code, method.body));
  function.calls = calls_in(function.body);
  const Names words = outline_->words(method.first, method.parameters);
  function.is_kernel = words.contains("__global__");
  function.is_device_only = function.is_kernel || (words.contains("__device__") && !words.contains("__host__"));
  functions.push_back(std::move(function));
}

void SourceView::add_type(Code code) {
  if (is_at(code, 0, {"using"}) && is_at(code, 2, {"="})) {
    for (const Variable& meant : parameters_in(part_of(code, 3, code.size() - 1))) aliases[code[1].text] = meant;
    return;
  }
  const std::size_t open = find_outside_brackets(code, {"{"});
  if (open == code.size()) {
    if (!is_at(code, 0, {"typedef"})) return;
    for (const Variable& alias : variables_declared_by(code)) aliases[alias.name] = alias;
    return;
  }
  const std::size_t before = std::min(find_outside_brackets(code, {":"}), open) - 1;
  for (const std::size_t name : {before, partner_of(code, open) + 1}) {
    if (!is_word_at(code, name) || is_at(code, name, {"struct", "enum", "union"})) continue;
    if (has_run(code.first(open), {"enum"})) {
      enumerations.insert(code[name].text);
    } else if (!has_run(code.first(open), {"union"})) {
      records[code[name].text] = fields_in(inside(code, open));
    }
  }
}

const Function* SourceView::callee_of(const CallSite& call) const {
  const Function* found = nullptr;
  for (const Function& function : functions) {
    if (function.name != call.callee || function.is_method || function.is_kernel != call.is_launch()) continue;
    if (function.parameters.size() == call.arguments.size()) return &function;
    if (found == nullptr) found = &function;
  }
  return found;
}

std::vector<std::pair<const Function*, const CallSite*>> SourceView::callers_of(const Function& function) const {
  std::vector<std::pair<const Function*, const CallSite*>> callers;
  for (const Function& caller : functions) {
    for (const CallSite& call : caller.calls) {
      if (call.callee == function.name && callee_of(call) == &function) callers.emplace_back(&caller, &call);
    }
  }
  return callers;
}

std::vector<const Function*> SourceView::reached_from(const Function& function) const {
  std::vector<const Function*> reached{&function};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (const CallSite& call : reached[next]->calls) {
      const Function* callee = callee_of(call);
      if (callee != nullptr && std::ranges::count(reached, callee) == 0) reached.push_back(callee);
    }
  }
  return reached;
}

Names SourceView::words_reached_from(const Function& function) const {
  Names words;
  for (const Function* each : reached_from(function)) {
    for (const Token* token = each->head.data(); token != nullptr && token < each->body.data(); ++token)
      outline_->add_word(token->text, words);
    for (const Token& token : each->body) outline_->add_word(token.text, words);
  }
  for (std::size_t known = 0; std::exchange(known, words.size()) != words.size();) {
    for (const auto& [name, global] : globals) {
      if (!words.contains(name)) continue;
      for (const Token& token : global.declarator) outline_->add_word(token.text, words);
    }
  }
  return words;
}

std::optional<Number> SourceView::constant(std::string_view name, int depth) const {
  if (depth > deepest_lookup) return std::nullopt;
  const auto lookup = [&](const std::string& other) { return constant(other, depth + 1); };
  if (macros.contains(name)) return value_of(macros.at(name), lookup);
  return globals.contains(name) ? value_of(globals.at(name).initialiser, lookup) : std::nullopt;
}

std::optional<Number> SourceView::value_in(const Function& function, Code expression, int depth) const {
  if (expression.empty() || depth > deepest_lookup) return std::nullopt;
  const Approach approach = approach_to(function.body, expression[0]);
  return value_of(expression, [&](const std::string& name) {
    if (const std::optional<Code> given = last_given(approach, name)) return value_in(function, *given, depth + 1);
    const auto parameter = std::ranges::find(function.parameters, name, &Variable::name);
    if (parameter == function.parameters.end()) return constant(name);
    return value_passed(function, parameter - function.parameters.begin(), depth + 1);
  });
}

std::optional<Number> SourceView::value_passed(const Function& function, std::size_t position, int depth) const {
  for (const auto& [caller, call] : callers_of(function)) {
    if (position >= call->arguments.size() || caller == &function) continue;
    if (const std::optional<Number> value = value_in(*caller, call->arguments[position], depth)) return value;
  }
  return value_of(function.parameters[position].initialiser, [&](const std::string& name) { return constant(name); });
}

}  // namespace warpsmith::infer
