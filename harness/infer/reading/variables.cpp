#include "harness/infer/reading/variables.hpp"

#include <algorithm>

namespace warpsmith::infer {
namespace {

bool is_qualifier(Code code, std::size_t at) {
  return is_at(code, at,
               {"const", "volatile", "__restrict__", "__restrict", "restrict", "static", "constexpr", "extern",
                "register", "struct", "enum", "inline", "__grid_constant__", "__constant__", "__device__", "__shared__",
                "__managed__", "typedef"});
}

bool is_builtin_word(Code code, std::size_t at) {
  return is_at(code, at, {"unsigned", "signed", "long", "short", "int", "char", "float", "double", "bool"});
}

/// 0 if the code does not start with a type.
std::size_t end_of_type(Code code) {
  bool is_named = false;
  std::size_t at = 0;
  for (; is_word_at(code, at) || is_at(code, at, {"::"}); ++at) {
    if (is_at(code, at, {"alignas", "__align__", "__attribute__"}) && is_at(code, at + 1, {"("})) {
      at = partner_of(code, at + 1);
    } else if (code[at] == "::" || (code[at] == "typename" && is_at(code, at + 2, {"::", "<"}))) {
      is_named = false;
    } else if (!is_qualifier(code, at)) {
      if (is_named && !is_builtin_word(code, at)) break;
      is_named = true;
      if (end_of_angles(code, at + 1) != at + 1) at = end_of_angles(code, at + 1);
    }
  }
  return is_named ? at : 0;
}

std::optional<Variable> read_declarator(Code type, Code code) {
  Variable variable{.type = type};
  std::size_t at = 0;
  const bool is_bracketed = is_at(code, 0, {"("}) && is_at(code, 1, {"*"});
  for (at = is_bracketed ? 1 : 0; is_at(code, at, {"*", "&", "&&"}) || is_qualifier(code, at); ++at) {
    variable.pointers += code[at] == "*" ? 1 : 0;
  }
  variable.declarator = part_of(code, at);
  if (is_word_at(code, at)) variable.name = code[at++].text;
  if (is_bracketed && !(is_at(code, at, {")"}) && is_at(code, at + 1, {"["}))) return std::nullopt;
  if (is_bracketed) ++at;
  variable.points_to_array = is_bracketed;
  for (; is_at(code, at, {"["}); at = partner_of(code, at) + 1) variable.extents.push_back(inside(code, at));
  if (is_at(code, at, {"="})) {
    variable.initialiser = part_of(code, at + 1);
  } else if (is_at(code, at, {"(", "{"}) && partner_of(code, at) + 1 == code.size()) {
    variable.initialiser = inside(code, at);
  } else if (at != code.size()) {
    return std::nullopt;
  }
  return variable;
}

std::size_t end_of_statement(Code code, std::size_t at) {
  if (at >= code.size()) return code.size();
  if (code[at] == "{") return partner_of(code, at) + 1;
  if (is_at(code, at, {"case", "default"})) return std::min(find_outside_brackets(code, {":"}, at) + 1, code.size());
  if (code[at] == "try") return end_of_statement(code, at + 1);
  if (code[at] == "do") return end_of_statement(code, end_of_statement(code, at + 1));
  if (!is_at(code, at, {"if", "for", "while", "switch", "catch"})) {
    return std::min(find_outside_brackets(code, {";"}, at) + 1, code.size());
  }
  const std::size_t open = find_run(code, {"("}, at);
  if (open == code.size()) return open;
  const std::size_t end = end_of_statement(code, partner_of(code, open) + 1);
  return code[at] == "if" && is_at(code, end, {"else"}) ? end_of_statement(code, end + 1) : end;
}

class Descent {
 public:
  explicit Descent(const Token& place) : place_(place) {}

  /// `selector` is what a `switch` around the block tests.
  void through_block(Code block, Code selector = {}) {
    Code label;
    for (std::size_t at = 0; at < block.size();) {
      const Code statement = part_of(block, at, end_of_statement(block, at));
      at += statement.size();
      if (holds_place(statement, place_)) {
        if (selector.size() == 1 && !label.empty()) found.equalities.emplace_back(selector[0].text, label);
        return into(statement);
      }
      if (is_at(statement, 0, {"case", "default"})) {
        label = part_of(statement, 1, statement.size() - 1);
      } else {
        found.statements.push_back(statement);
      }
    }
  }

  Approach found;

 private:
  void into(Code statement) {
    if (is_at(statement, 0, {"if", "for", "while", "switch"})) return into_control(statement);
    // A block, or a lambda's body.
    for (std::size_t at = 0; at < statement.size() && &statement[at] < &place_; ++at) {
      if (statement[at] == "{" && holds_place(inside(statement, at), place_))
        return through_block(inside(statement, at));
    }
  }

  void into_control(Code statement) {
    const std::size_t open = find_run(statement, {"("});
    if (open == statement.size()) return;
    const Code head = inside(statement, open);
    const std::size_t start = partner_of(statement, open) + 1;
    const std::size_t end = end_of_statement(statement, start);
    const Code body = part_of(statement, start, end);
    if (!holds_place(body, place_)) return into(part_of(statement, end + 1));
    if (statement[0] == "switch") return through_block(inside(body, 0), head);
    if (statement[0] == "for") {
      found.counters.push_back(part_of(head, 0, find_outside_brackets(head, {";"}) + 1));
      found.statements.push_back(found.counters.back());
    } else if (statement[0] == "if" && head.size() == 3 && head[1] == "==") {
      found.equalities.emplace_back(head[0].text, head.subspan(2));
    }
    into(body);
  }

  const Token& place_;
};

}  // namespace

std::vector<Variable> variables_declared_by(Code statement) {
  if (is_at(statement, statement.size() - 1, {";"})) statement = statement.first(statement.size() - 1);
  const std::size_t end = end_of_type(statement);
  if (end == 0 || is_at(statement, 0, {"return", "delete", "goto", "throw", "using", "else", "do", "new", "if"}))
    return {};
  std::vector<Variable> variables;
  for (const Code declarator : split_at_commas(statement.subspan(end))) {
    const std::optional<Variable> variable = read_declarator(statement.first(end), declarator);
    if (!variable || variable->name.empty()) return {};
    variables.push_back(*variable);
  }
  return variables;
}

std::vector<Variable> parameters_in(Code list) {
  std::vector<Variable> parameters;
  if (list.size() == 1 && list[0] == "void") return parameters;
  for (const Code each : split_at_commas(list)) {
    const std::size_t end = end_of_type(each);
    Variable parameter = read_declarator(each.first(end), each.subspan(end)).value_or(Variable{.type = each});
    if (!parameter.points_to_array && !parameter.extents.empty()) {
      parameter.extents.erase(parameter.extents.begin());
      parameter.points_to_array = !parameter.extents.empty();
      ++parameter.pointers;
    }
    parameters.push_back(parameter);
  }
  return parameters;
}

Approach approach_to(Code body, const Token& place) {
  Descent descent(place);
  descent.through_block(body);
  return std::move(descent.found);
}

}  // namespace warpsmith::infer
