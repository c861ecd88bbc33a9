// Knobs: the literal arguments and defaults of a file's function templates.

#include <algorithm>

#include "agents/tuner/constants.hpp"
#include "agents/tuner/knob_kinds.hpp"

namespace warpsmith::agents {
namespace {

/// The literals that one parameter is given, by their value.
using Given = std::map<std::int64_t, std::vector<Literal>>;

/// The arguments at each place where the template is named, less its own declarations.
std::vector<std::vector<Tokens>> uses_of(const CudaCode& code, const CudaCode::Function& function) {
  std::vector<std::vector<Tokens>> uses;
  for (const CudaCode::Function& user : code.functions) {
    for (const Token& token : user.body) {
      if (token != function.name->text) continue;
      const Token& next = (&token)[1];
      uses.push_back(next == "<" ? arguments_in(code.inside(next)) : std::vector<Tokens>());
    }
  }
  return uses;
}

Given literals_given(std::span<const std::vector<Tokens>> uses, std::size_t place, Tokens default_value) {
  Given given;
  for (const std::vector<Tokens>& arguments : uses) {
    if (const auto literal = lone_literal(place < arguments.size() ? arguments[place] : default_value)) {
      given[literal->value].push_back(*literal);
    }
  }
  return given;
}

void add_parameter(const CudaCode::Function& function, std::string_view name, const Given& given, Knobs& knobs) {
  std::set<int> lines_used;
  for (const Token& token : function.body) {
    if (token == name) lines_used.insert(token.line);
  }
  if (lines_used.empty()) return;
  // Many values are a ladder of cases, in which each number is a fact about its case.
  const double promise = given.size() > 2 ? 0 : promise_of(name) / static_cast<double>(given.size());
  const std::string kernel(function.is_kernel ? function.name->text : "");
  for (const auto& [value, literals] : given) {
    const std::size_t knob = knobs.add({Knob::Kind::template_argument, std::string(name), value,
                                        sensible_values(name, value), promise, kernel, lines_used});
    for (const Literal& literal : literals) knobs.bind(literal, knob);
  }
}

}  // namespace

void add_template_arguments(const CudaCode& code, const KnobContext& context, Knobs& knobs) {
  for (const CudaCode::Function& function : code.functions) {
    if (function.head.size() < 2 || function.head[0] != "template" || function.head[1] != "<") continue;
    const bool is_shared = std::ranges::count(context.names_used_outside, function.name->text) > 0;
    const std::vector<std::vector<Tokens>> uses = uses_of(code, function);
    const std::vector<Tokens> parameters = arguments_in(code.inside(function.head[1]));
    for (std::size_t place = 0; place < parameters.size(); ++place) {
      const Tokens declared = up_to(parameters[place], {"="});
      if (declared.size() < 2 || !is_integer_type(declared[declared.size() - 2].text)) continue;
      const bool has_own_default = declared.size() < parameters[place].size() && !is_shared;
      const Tokens default_value = has_own_default ? parameters[place].subspan(declared.size() + 1) : Tokens();
      add_parameter(function, declared.back().text, literals_given(uses, place, default_value), knobs);
    }
  }
}

}  // namespace warpsmith::agents
