// A launch lifted out of a function that makes its own data, with the statements that work out its geometry. The
// function itself stays as it is, so whatever passes with this geometry is right for the user's program too.

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/infer/calls/host_values.hpp"
#include "harness/infer/calls/inlined_caller.hpp"
#include "harness/infer/calls/launchers.hpp"

namespace warpsmith::infer {
namespace {

using Origin = HostValues::Origin;

/// What an argument such as `(float4*)d_x` or `(void**)&d_x` names, without the casts.
Code bare_operand(Code code) {
  while (code.size() > 1) {
    if (code[0] == "&") {
      code = code.subspan(1);
    } else if (code[0] == "(") {
      code = partner_of(code, 0) + 1 == code.size() ? inside(code, 0) : part_of(code, partner_of(code, 0) + 1);
    } else if (code[0].text.ends_with("_cast")) {
      code = part_of(code, end_of_angles(code, 1) + 1);
    } else {
      break;
    }
  }
  return code;
}

class Lifter {
 public:
  Lifter(const Function& host, const CallSite& launch, const SourceView& view)
      : host_(host),
        launch_(launch),
        kernel_(*view.callee_of(launch)),
        view_(view),
        bindings_(bindings_for(host, view)),
        values_(host, launch, view, bindings_) {}

  Sketch lift() {
    sketch_.launcher = launch_.callee;
    sketch_.taken.emplace(launch_.callee);
    sketch_.has_own_data = true;
    require_liftable();
    bind_kernel();
    find_needs();
    for (const std::string_view name : in_order(all_)) supply(name);
    std::vector<std::string> arguments;
    arguments.reserve(launch_.arguments.size());
    for (std::size_t i = 0; i < launch_.arguments.size(); ++i) arguments.push_back(argument(i));
    std::vector<std::string> geometry;
    geometry.reserve(geometry_.size() + 1);
    for (const Code part : geometry_) geometry.push_back(spelled(part));
    if (launch_.geometry.size() > 3) geometry.emplace_back("stream");
    const std::string call =
        fmt::format("{}<<<{}>>>({});", spelled(launch_.code.first(find_run(launch_.code, {"<<<"}))),
                    join(geometry, ", "), join(arguments, ", "));
    sketch_.call = statements_for(launched_, call);
    sketch_.probe_call = statements_for(all_, call);
    sketch_.notes.insert(
        sketch_.notes.begin(),
        fmt::format("The launch of `{}` is lifted out of `{}` with its geometry, which a search leaves "
                    "as it is. Inputs are drawn, not made by `{}`.",
                    launch_.callee, host_.name, host_.name));
    return std::move(sketch_);
  }

 private:
  void require_liftable() {
    std::vector<Code> needed = launch_.template_arguments;
    needed.insert(needed.end(), geometry_.begin(), geometry_.end());
    for (const Code part : needed) {
      if (values_.is_liftable(part)) continue;
      throw CannotTell(
          fmt::format("the launch of `{0}` in `{1}` needs `{2}`, which is not worked out from sizes there\n"
                      "help: write a task.toml whose `call` launches `{0}`; docs/tasks.md shows how",
                      launch_.callee, host_.name, spelling_of(part)));
    }
    if (launch_.arguments.size() > kernel_.parameters.size() || std::ranges::any_of(launch_.arguments, &Code::empty)) {
      throw CannotTell(
          fmt::format("the parameters of `{}` do not match its launch\nhelp: write a task.toml whose `call` "
                      "launches it; docs/tasks.md shows how",
                      launch_.callee));
    }
  }

  /// The kernel's template arguments are those of the launch, or the types of the variables that it passes.
  void bind_kernel() {
    for (std::size_t i = 0; i < kernel_.template_parameters.size(); ++i) {
      const Variable& parameter = kernel_.template_parameters[i];
      std::string value = i < launch_.template_arguments.size()
                              ? bound_spelling(launch_.template_arguments[i], bindings_)
                              : bound_spelling(parameter.initialiser, kernel_bindings_);
      for (std::size_t j = 0; value.empty() && j < launch_.arguments.size(); ++j) {
        const Code passed = launch_.arguments[j];
        const Origin* origin = passed.empty() ? nullptr : values_.origin_of(passed[0].text);
        if (origin != nullptr && has_run(kernel_.parameters[j].type, {parameter.name}) && origin->type.dtype)
          value = origin->type.spelling;
      }
      kernel_bindings_.emplace(parameter.name, value.empty() ? "float" : value);
    }
  }

  [[nodiscard]] Type parameter_type(std::size_t i) const {
    return type_of(kernel_.parameters[i], view_, kernel_bindings_);
  }

  [[nodiscard]] bool is_kept(std::size_t i) {
    const Code passed = launch_.arguments[i];
    if (parameter_type(i).pointers > 0) return passed.size() == 1 && is_at(passed, 0, {"NULL", "nullptr", "0"});
    return values_.is_liftable(passed);
  }

  /// The last call of one of these in the host function that takes the pointer first.
  [[nodiscard]] const CallSite* call_on(Code pointer, Words callees) const {
    const CallSite* found = nullptr;
    for (const CallSite& call : host_.calls) {
      if (is_among(call.callee, callees) && call.arguments.size() >= 2 && call.code.data() < launch_.code.data() &&
          spelling_of(bare_operand(call.arguments[0])) == spelling_of(bare_operand(pointer))) {
        found = &call;
      }
    }
    return found;
  }

  /// An allocation counts only if its size follows from what the launch is given too.
  void add_allocation(std::size_t i) {
    const CallSite* call =
        call_on(launch_.arguments[i], {"cudaMalloc", "cudaMallocManaged", "cudaMallocAsync", "hipMalloc"});
    if (call == nullptr || !values_.is_liftable(call->arguments[1])) return;
    Names needs;
    values_.add_closure(call->arguments[1], needs);
    const auto is_loose = [&](std::string_view name) {
      const Origin& origin = *values_.origin_of(name);
      // The launch may take other members of a struct than the allocation does.
      if (!origin.is_computed && !origin.type.is_number() && origin.type.spelling != "cudaDeviceProp") return true;
      return !launched_.contains(name) && ((!origin.is_computed && !origin.is_argument) || origin.is_counter);
    };
    if (std::ranges::any_of(needs, is_loose)) return;
    allocations_[i] = call->arguments[1];
    sizing_.merge(needs);
  }

  /// With no allocation to go by, sizes are what the grid needs, and large numbers that the kernel is given.
  void add_sizes_of_launch() {
    constexpr double large = 4096;
    values_.add_closure(geometry_[0], sizing_);
    for (std::size_t i = 0; i < launch_.arguments.size(); ++i) {
      const Code passed = launch_.arguments[i];
      if (parameter_type(i).is_integer() && is_kept(i) &&
          view_.value_in(host_, passed).value_or(Number()).value >= large)
        values_.add_closure(passed, sizing_);
    }
  }

  void find_needs() {
    for (const Code part : launch_.template_arguments) values_.add_closure(part, constant_);
    launched_ = constant_;
    for (const Code part : geometry_) values_.add_closure(part, launched_);
    for (std::size_t i = 0; i < launch_.arguments.size(); ++i) {
      if (is_kept(i)) values_.add_closure(launch_.arguments[i], launched_);
    }
    for (const CallSite& call : host_.calls) {
      if (call.callee != "cudaFuncSetAttribute" || !has_run(call.code, {launch_.callee}) ||
          !values_.is_liftable(inside(call.code, 1)) || call.code.data() > launch_.code.data()) {
        continue;
      }
      attributes_.push_back(call.code);
      values_.add_closure(call.code, launched_);
    }
    for (std::size_t i = 0; i < launch_.arguments.size(); ++i) {
      if (parameter_type(i).pointers > 0) add_allocation(i);
    }
    if (allocations_.empty()) add_sizes_of_launch();
    all_ = launched_;
    all_.insert(sizing_.begin(), sizing_.end());
  }

  [[nodiscard]] std::vector<std::string_view> in_order(const Names& names) {
    std::vector<std::string_view> ordered(names.begin(), names.end());
    std::ranges::sort(ordered, {}, [&](std::string_view name) { return offset_of(*values_.origin_of(name)); });
    return ordered;
  }

  static std::size_t offset_of(const Origin& origin) {
    const Code code = origin.is_macro ? origin.declared.initialiser : origin.declared.declarator;
    return code.empty() ? 0 : code[0].offset;
  }

  /// Makes the variable one of the task's if the function does not compute it, or if it is a size written as a number.
  void supply(std::string_view name) {
    const Origin& origin = *values_.origin_of(name);
    const bool is_size = origin.is_literal && origin.type.is_integer() && sizing_.contains(name) &&
                         !constant_.contains(name) && !origin.is_counter && !is_named_as_tuning(name) &&
                         origin.own->value > 4 && origin.own->value < 0x1p31;
    if (origin.pinned) {
      renamed_[std::string(name)] = fmt::format("{:.0f}", view_.value_in(host_, *origin.pinned)->value);
    } else if (is_size || (!origin.is_computed && origin.type.is_number())) {
      const std::string value = ValueMaker(sketch_, view_, bindings_).make(name, origin.type, origin.own);
      const bool is_cast = origin.type.is_integer() && origin.type.dtype != DType::i32;
      renamed_[std::string(name)] = is_cast ? fmt::format("({}){}", origin.type.spelling, value) : value;
      if (is_size) sketch_.sizes.back().is_literal = true;
      if (!is_size && !origin.is_argument) sketch_.is_certain = false;
    } else {
      sketch_.taken.emplace(name);
      if (origin.is_counter)
        sketch_.notes.push_back(fmt::format("`{}` keeps the value of its loop's first round.", name));
    }
  }

  /// With the task's names. A member of a struct that is not computed becomes a value of its own.
  std::string spelled(Code code) {
    std::string text;
    for (std::size_t at = 0; at < code.size(); ++at) {
      text += follows_gap(code, at) ? " " : "";
      const std::string_view word = code[at].text;
      const Origin* origin = stands_alone(code, at) ? values_.origin_of(word) : nullptr;
      if (origin == nullptr) {
        text +=
            is_at(code, at - 1, {".", "->", "::"}) ? std::string(word) : bound_spelling(code.subspan(at, 1), bindings_);
      } else if (renamed_.contains(word)) {
        const bool is_changed = is_at(code, at + 1, {"=", "+=", "-=", "*=", "/=", "++", "--"});
        text += is_changed ? word : renamed_.find(word)->second;
      } else if (!origin->is_computed && origin->type.spelling != "cudaDeviceProp" && at + 2 < code.size()) {
        text += member(*origin, code[at + 2].text);
        at += 2;
      } else {
        text += word;
      }
    }
    return text;
  }

  std::string member(const Origin& whole, std::string_view field) {
    const std::string name = fmt::format("{}_{}", whole.declared.name, field);
    if (renamed_.contains(name)) return renamed_[name];
    Type type{.kind = Type::Kind::number, .dtype = whole.type.dtype.value_or(DType::i32)};
    for (const Variable& each : whole.type.fields != nullptr ? *whole.type.fields : std::vector<Variable>()) {
      if (each.name == field) type = type_of(each, view_, bindings_);
    }
    sketch_.is_certain = false;
    return renamed_[name] = ValueMaker(sketch_, view_, bindings_).make(name, type);
  }

  std::string argument(std::size_t i) {
    const Code passed = launch_.arguments[i];
    if (is_kept(i)) return spelled(passed);
    const Code operand = bare_operand(passed);
    const auto [entry, is_new] = passed_.try_emplace(spelling_of(passed));
    if (!is_new) return entry->second;
    const Variable& parameter = kernel_.parameters[i];
    const Type type = parameter_type(i);
    const std::string_view name = operand.size() == 1 || parameter.name.empty() ? operand.back().text : parameter.name;
    const Origin* origin = values_.origin_of(name);
    ValueMaker maker(sketch_, view_, kernel_bindings_);
    std::optional<Type> meant;
    if (type.kind == Type::Kind::nothing) {
      const bool is_typed = origin != nullptr && origin->type.kind != Type::Kind::nothing;
      meant = is_typed ? origin->type : cast_of(parameter.name, kernel_.body, view_, kernel_bindings_);
    }
    entry->second = meant ? maker.make(name, *meant) : maker.make(name, parameter);
    if (type.pointers == 0) {
      sketch_.is_certain = false;
      return entry->second;
    }
    if (allocations_.contains(i)) sketch_.tensors.back().allocated = spelled(allocations_[i]);
    const CallSite* fill = call_on(passed, {"cudaMemset", "cudaMemsetAsync", "hipMemset"});
    sketch_.tensors.back().is_cleared = fill != nullptr && spelling_of(fill->arguments[1]) == "0";
    return entry->second;
  }

  std::vector<std::string> statements_for(const Names& names, const std::string& launch) {
    std::map<std::size_t, std::string> by_place;
    for (const std::string_view name : names) {
      const Origin& origin = *values_.origin_of(name);
      if (origin.type.spelling == "cudaDeviceProp") {
        by_place[offset_of(origin)] = fmt::format("cudaDeviceProp {0}; cudaGetDeviceProperties(&{0}, 0);", name);
      }
      const bool needs_none = origin.is_macro || (origin.is_global && origin.is_literal);
      if (!origin.is_computed || needs_none || renamed_.contains(name)) continue;
      std::string type = replace_all(bound_spelling(origin.declared.type, bindings_), "static ", "");
      if (!constant_.contains(name)) type = replace_all(type, "constexpr", "const");
      by_place[offset_of(origin)] = fmt::format("{} {};", type, spelled(origin.declared.declarator));
      for (const Code write : origin.writes) by_place[write[0].offset] = spelled(write);
    }
    std::vector<std::string> statements;
    statements.reserve(by_place.size() + attributes_.size() + 1);
    if (!host_.scope.empty() && !host_.is_method) statements.push_back("using namespace " + host_.scope + ";");
    for (const auto& [place, statement] : by_place) statements.push_back(statement);
    for (const Code attribute : attributes_) statements.push_back(spelled(attribute) + ";");
    statements.push_back(launch);
    for (const Code statement : values_.approach().statements) {
      const std::size_t open = find_run(statement, {"{"});
      if (!is_at(statement, 0, {"enum"}) || open == statement.size()) continue;
      const auto is_used = [&](Code value) {
        return !value.empty() && Expression{join(statements, " ")}.mentions(value[0].text);
      };
      if (std::ranges::any_of(split_at_commas(inside(statement, open)), is_used))
        statements.insert(statements.begin(), spelled(statement));
    }
    return statements;
  }

  const Function& host_;
  const CallSite& launch_;
  const Function& kernel_;
  const SourceView& view_;
  const std::vector<Code> geometry_{
      launch_.geometry.begin(), launch_.geometry.begin() + std::min<std::ptrdiff_t>(std::ssize(launch_.geometry), 3)};
  Bindings bindings_;
  Bindings kernel_bindings_;
  HostValues values_;
  Sketch sketch_;

  Names constant_;  ///< What the template arguments need.
  Names launched_;  ///< What the launch needs.
  Names sizing_;    ///< What the allocations need.
  Names all_;
  std::map<std::size_t, Code> allocations_;  ///< By argument.
  std::vector<Code> attributes_;
  std::map<std::string, std::string, std::less<>> renamed_;
  std::map<std::string, std::string> passed_;
};

/// Out of the function or one of its callers, whichever leaves the fewest sizes to be guessed.
Sketch lift_furthest(const Function& host, const CallSite& launch, const SourceView& view, int callers) {
  Sketch sketch = Lifter(host, launch, view).lift();
  try {
    const std::optional<InlinedCaller> inlined = callers > 0 ? inline_into_caller(host, launch, view) : std::nullopt;
    if (!inlined) return sketch;
    Sketch wider = lift_furthest(*inlined->host, *inlined->launch, *inlined->view, callers - 1);
    return !wider.sizes.empty() && wider.sizes.size() < sketch.sizes.size() ? wider : sketch;
  } catch (const CannotTell&) {
    return sketch;
  }
}

}  // namespace

Sketch sketch_lifted(const Function& host, const CallSite& launch, const SourceView& view) {
  constexpr int most_callers = 2;
  Sketch sketch = lift_furthest(host, launch, view, most_callers);
  if (const std::size_t launches = view.callers_of(*view.callee_of(launch)).size(); launches > 1) {
    sketch.notes.push_back(fmt::format("The file launches `{}` in {} places, of which only this one is checked.",
                                       launch.callee, launches));
  }
  return sketch;
}

}  // namespace warpsmith::infer
