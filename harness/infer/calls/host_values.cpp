#include "harness/infer/calls/host_values.hpp"

#include <algorithm>

namespace warpsmith::infer {
namespace {

bool changes(Code statement, std::string_view name) {
  for (std::size_t at = 0; (at = find_run(statement, {name}, at)) < statement.size(); ++at) {
    if (!stands_alone(statement, at)) continue;
    std::size_t after = at + 1;
    while (is_at(statement, after, {".", "["}))
      after = statement[after] == "." ? after + 2 : partner_of(statement, after) + 1;
    const bool is_declared = is_word_at(statement, at - 1) && !is_at(statement, at - 1, {"else"});
    // The rest of a block or a loop then means another variable.
    if (is_declared && statement[at - 1] != "return") return false;
    const bool is_lent = is_at(statement, at - 1, {"&"}) && is_at(statement, at - 2, {"(", ",", ")"});
    const bool is_read_in =
        is_at(statement, at - 1, {">"}) && is_at(statement, at - 2, {">"}) && has_run(statement, {"cin"});
    const bool is_shifted = is_at(statement, after, {"<<", ">"}) && is_at(statement, after + 1, {"=", ">="});
    if (is_lent || is_read_in || is_shifted || is_at(statement, at - 1, {"++", "--"}) ||
        is_at(statement, after, {"=", "+=", "-=", "*=", "/=", "%=", "|=", "&=", "^=", "++", "--"})) {
      return true;
    }
  }
  return false;
}

/// Whether the statement declares or assigns another variable from this one.
bool hands_on(Code statement, std::string_view name) {
  const std::size_t equals = find_outside_brackets(statement, {"="});
  return !is_at(statement, 0, {"if", "for", "while", "do", "switch"}) && has_run(part_of(statement, equals), {name});
}

bool is_arithmetic_function(std::string_view name) {
  if (name.starts_with("make_") || name.starts_with("__float2") || name.starts_with("__double2")) return true;
  const auto is_listed = [](std::string_view plain) {
    return is_among(plain,
                    {"min",  "max",    "ceil", "floor", "round", "sqrt", "pow",     "log",      "log2",  "log10", "exp",
                     "exp2", "abs",    "fabs", "fmin",  "fmax",  "sin",  "cos",     "tan",      "atan",  "acos",  "MIN",
                     "MAX",  "sizeof", "if",   "for",   "while", "dim3", "epsilon", "infinity", "lowest"});
  };
  return is_listed(name) || (name.ends_with('f') && is_listed(name.substr(0, name.size() - 1)));
}

}  // namespace

bool stands_alone(Code code, std::size_t at) {
  return is_word_at(code, at) && !is_at(code, at - 1, {".", "->", "::"}) && !is_at(code, at + 1, {"::"});
}

HostValues::HostValues(const Function& host, const CallSite& launch, const SourceView& view, Bindings& bindings)
    : host_(host),
      view_(view),
      bindings_(bindings),
      approach_(approach_to(host.body, launch.code[0])),
      kernel_words_(view.words_reached_from(*view.callee_of(launch))) {
  for (const Code statement : approach_.statements) {
    if (is_at(statement, 0, {"using"}) && is_at(statement, 2, {"="})) {
      bindings_[std::string(statement[1].text)] =
          bound_spelling(part_of(statement, 3, statement.size() - 1), bindings_);
    } else if (is_at(statement, 0, {"typedef"})) {
      for (const Variable& alias : variables_declared_by(statement))
        bindings_[std::string(alias.name)] = bound_spelling(alias.type.subspan(1), bindings_);
    }
  }
}

std::optional<HostValues::Origin> HostValues::find_origin(std::string_view name) const {
  std::optional<Origin> origin;
  const auto parameter = std::ranges::find(host_.parameters, name, &Variable::name);
  if (parameter != host_.parameters.end()) {
    origin = {.declared = *parameter, .own = view_.value_passed(host_, parameter - host_.parameters.begin())};
    origin->declared.initialiser = {};
  } else if (view_.macros.contains(name) && !kernel_words_.contains(name) && view_.constant(name)) {
    origin = {.declared = {.name = name, .initialiser = view_.macros.at(name)}, .is_global = true, .is_macro = true};
  } else if (view_.globals.contains(name)) {
    const Variable& global = view_.globals.at(name);
    const bool is_constant = has_run(global.type, {"const"}) || has_run(global.type, {"constexpr"});
    if (!is_constant || !kernel_words_.contains(name)) origin = {.declared = global, .is_global = true};
  }
  bool is_handed_on = false;
  for (const Code statement : approach_.statements) {
    const std::vector<Variable> declared = variables_declared_by(statement);
    if (const auto found = std::ranges::find(declared, name, &Variable::name); found != declared.end()) {
      const auto is_this = [&](Code counter) { return counter.data() == statement.data(); };
      origin = {.declared = *found, .is_counter = std::ranges::any_of(approach_.counters, is_this)};
      is_handed_on = false;
    } else if (origin && changes(statement, name)) {
      // A plain assignment makes all before it void, unless another variable was worked out from that.
      if (!is_handed_on && is_at(statement, 0, {name}) && is_at(statement, 1, {"="}) &&
          !has_run(statement.subspan(2), {name})) {
        origin->writes.clear();
        origin->declared.initialiser = part_of(statement, 2, find_outside_brackets(statement, {";", ","}));
        origin->declared.declarator = statement.first(2 + origin->declared.initialiser.size());
        origin->is_global = false;
      } else {
        origin->writes.push_back(statement);
      }
    } else if (origin && !origin->declared.initialiser.empty() && hands_on(statement, name)) {
      is_handed_on = true;
    }
  }
  return origin;
}

const HostValues::Origin* HostValues::origin_of(std::string_view name) {
  if (bindings_.contains(name)) return nullptr;
  const auto [entry, is_new] = origins_.try_emplace(name);
  std::optional<Origin>& origin = entry->second;
  if (is_new) origin = find_origin(name);
  if (is_new && origin) classify(*origin);
  return origin ? &*origin : nullptr;
}

void HostValues::classify(Origin& origin) {
  const Variable& declared = origin.declared;
  const Code given = declared.initialiser;
  origin.type = type_of(declared, view_, bindings_);
  if (!given.empty()) origin.own = origin.is_global ? view_.constant(declared.name) : view_.value_in(host_, given);
  if (origin.is_macro || (origin.type.spelling == "auto" && declared.pointers == 0 && origin.own)) {
    const bool is_whole = origin.own.value_or(Number()).is_whole;
    origin.type = {.kind = Type::Kind::number,
                   .spelling = is_whole ? "int" : "double",
                   .dtype = is_whole ? DType::i32 : DType::f64};
  }
  for (const auto& [name, value] : approach_.equalities) {
    if (name == declared.name && view_.value_in(host_, value)) origin.pinned = value;
  }
  const Code after_name = part_of(declared.declarator, 1);
  const bool is_parameter = declared.type.data() < host_.body.data() && !origin.is_global && given.empty();
  const bool starts_defined = !given.empty() || (!origin.writes.empty() && !origin.type.is_number() && !is_parameter);
  origin.is_argument = has_run(given, {"argv"});
  if (origin.type.pointers > 0 || origin.type.kind == Type::Kind::stream || !starts_defined) return;
  // While it is being looked into, its own name is in order.
  origin.is_computed = true;
  const auto is_fine = [&](Code code) { return is_liftable(code); };
  origin.is_computed = is_fine(origin.is_macro ? given : after_name) && std::ranges::all_of(origin.writes, is_fine);
  const auto is_from_data = [&](std::string_view name) { return origin_of(name)->is_from_data; };
  origin.is_from_data =
      origin.type.is_number() && !origin.type.is_integer() &&
      (origin.is_computed ? std::ranges::any_of(variables_in(given), is_from_data) : !origin.writes.empty());
  origin.is_computed = origin.is_computed && !origin.is_from_data;
  const auto is_kernels = [&](const Token& token) {
    return kernel_words_.contains(token.text) && view_.constant(token.text);
  };
  origin.is_literal = origin.is_computed && origin.own && origin.writes.empty() && variables_in(given).empty() &&
                      std::ranges::none_of(given, is_kernels);
  // A global that is no constant may be set anywhere.
  if (origin.is_global && !origin.is_macro && origin.own && origin.own->value == 0)
    origin.is_computed = origin.is_literal = false;
  if (!origin.is_computed && origin.own && origin.own->value == 0) origin.own.reset();
}

bool HostValues::is_pure_function(std::string_view name) const {
  if (is_arithmetic_function(name)) return true;
  const auto function = std::ranges::find(view_.functions, name, &Function::name);
  if (function == view_.functions.end())
    return type_spelled(std::string(name), view_, bindings_).kind != Type::Kind::unknown;
  return std::ranges::all_of(view_.reached_from(*function), [&](const Function* each) {
    return std::ranges::all_of(each->calls, [&](const CallSite& call) {
      return is_arithmetic_function(call.callee) || view_.callee_of(call) != nullptr ||
             call.callee.ends_with("_cast") || call.callee == "assert" || plain_dtype(call.code.first(1));
    });
  });
}

bool HostValues::is_computed(Code code) {
  Names needs;
  add_closure(code, needs);
  return std::ranges::all_of(needs, [&](std::string_view name) { return origin_of(name)->is_computed; });
}

bool HostValues::is_liftable_word(Code code, std::size_t at) {
  const std::string_view word = code[at].text;
  if (is_among(word, {"new", "this", "return", "argc", "argv", "break", "continue", "goto"})) return false;
  const bool is_called =
      is_at(code, std::max(end_of_angles(code, at + 1), at) + (end_of_angles(code, at + 1) > at + 1 ? 1 : 0), {"("});
  const Origin* origin = stands_alone(code, at) ? origin_of(word) : nullptr;
  if (origin == nullptr) {
    const bool is_member = is_at(code, at - 1, {".", "->"});
    if (is_called) return !is_member && (word.ends_with("_cast") || bindings_.contains(word) || is_pure_function(word));
    // In a method, a name that the file does not declare may be a member.
    return is_member || !host_.is_method || !stands_alone(code, at) || view_.constant(word) ||
           bindings_.contains(word) || plain_dtype(code.subspan(at, 1));
  }
  // A drawn index would leave the table.
  if (is_at(code, at + 1, {"["}) && !is_computed(inside(code, at + 1))) return false;
  if (origin->is_computed || origin->pinned || origin->type.spelling == "cudaDeviceProp") return true;
  if (is_at(code, at + 1, {".", "->"})) return !is_at(code, at + 3, {"(", "[", ".", "->"});
  return origin->type.is_number() && origin->declared.extents.empty();
}

bool HostValues::is_liftable(Code code) {
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (code[at].kind == Token::Kind::literal || (is_word_at(code, at) && !is_liftable_word(code, at))) return false;
  }
  return true;
}

std::vector<std::string_view> HostValues::variables_in(Code code) {
  std::vector<std::string_view> names;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (stands_alone(code, at) && origin_of(code[at].text) != nullptr) names.push_back(code[at].text);
  }
  return names;
}

void HostValues::add_closure(Code code, Names& to) {
  for (const std::string_view name : variables_in(code)) {
    const Origin& origin = *origin_of(name);
    if (!to.insert(name).second || !origin.is_computed || origin.pinned) continue;
    add_closure(origin.is_macro ? origin.declared.initialiser : part_of(origin.declared.declarator, 1), to);
    for (const Code write : origin.writes) add_closure(write, to);
  }
}

}  // namespace warpsmith::infer
