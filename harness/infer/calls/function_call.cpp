// The call of a host function that takes its tensors from its caller.

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/infer/calls/launchers.hpp"
#include "harness/infer/calls/torch_uses.hpp"

namespace warpsmith::infer {
namespace {

bool is_host_end(const CallSite& copy, std::size_t argument) {
  if (copy.callee.starts_with("cudaMemcpyToSymbol"))
    return argument == 1 && !has_run(copy.code, {"cudaMemcpyDeviceToDevice"});
  if (copy.callee.starts_with("cudaMemcpyFromSymbol"))
    return argument == 0 && !has_run(copy.code, {"cudaMemcpyDeviceToDevice"});
  return has_run(copy.code, {argument == 0 ? "cudaMemcpyDeviceToHost" : "cudaMemcpyHostToDevice"});
}

/// Whether the function, or one that it hands the pointer to, copies it as host memory.
bool is_copied_from_host(const Function& function, std::string_view pointer, const SourceView& view, int depth = 0) {
  constexpr int deepest = 4;
  for (const CallSite& call : function.calls) {
    const Function* callee = call.is_launch() || depth > deepest ? nullptr : view.callee_of(call);
    for (std::size_t i = 0; i < call.arguments.size(); ++i) {
      if (!has_run(call.arguments[i], {pointer})) continue;
      if (call.callee.starts_with("cudaMemcpy")) {
        if (is_host_end(call, i)) return true;
      } else if (callee != nullptr && i < callee->parameters.size()) {
        if (is_copied_from_host(*callee, callee->parameters[i].name, view, depth + 1)) return true;
      }
    }
  }
  return false;
}

/// Probes see what copies touch of a host tensor, but not what host code does.
void require_only_copied(const Function& function, std::string_view pointer) {
  for (std::size_t at = 0; (at = find_run(function.body, {pointer}, at)) < function.body.size(); ++at) {
    const auto is_its_copy = [&](const CallSite& call) {
      return call.callee.starts_with("cudaMemcpy") && call.code.data() < &function.body[at] &&
             &function.body[at] < &call.code.back();
    };
    if (std::ranges::any_of(function.calls, is_its_copy)) continue;
    throw CannotTell(fmt::format(
        "`{0}` works on `{1}` on the host, where probes cannot follow\nhelp: write a task.toml that gives `{1}` "
        "its shape and `host = true`; docs/real-files.md shows how",
        function.name, pointer));
  }
}

/// The labels of switches, and what is tested for equality: the sizes for which a launcher has a kernel.
std::vector<std::int64_t> sizes_mentioned(const Function& function, const SourceView& view) {
  std::set<std::int64_t> sizes;
  for (const Function* each : view.reached_from(function)) {
    for (std::size_t at = 0; !each->is_device_only && at < each->body.size(); ++at) {
      if (!is_at(each->body, at, {"case", "==", "!="})) continue;
      const Code rest = part_of(each->body, at + 1);
      const Code operand = rest.first(find_outside_brackets(rest, {":", ")", "&&", "||", ";", ",", "?"}));
      const auto value = value_of(operand, [&](const std::string& name) { return view.constant(name); });
      if (value && value->is_whole && value->value >= 1 && value->value <= 0x1p20)
        sizes.insert(static_cast<std::int64_t>(value->value));
    }
  }
  return {sizes.begin(), sizes.end()};
}

}  // namespace

Sketch sketch_function(const Function& function, const SourceView& view, const Bindings& bindings) {
  Sketch sketch{.launcher = std::string(function.name), .mentioned_sizes = sizes_mentioned(function, view)};
  sketch.taken.emplace(function.name);
  ValueMaker maker(sketch, view, bindings);
  std::vector<std::string> arguments;
  std::vector<std::pair<std::string_view, std::size_t>> torch_tensors;
  for (const Variable& parameter : function.parameters) {
    const Type type = type_of(parameter, view, bindings);
    const bool is_opaque = type.kind == Type::Kind::unknown || type.kind == Type::Kind::enumeration;
    const std::size_t first_tensor = sketch.tensors.size();
    if (type.kind == Type::Kind::torch_tensor) {
      torch_tensors.emplace_back(parameter.name, first_tensor);
      arguments.push_back(sketch.claim(parameter.name));
      sketch.tensors.push_back({.name = arguments.back()});
    } else if (!parameter.initialiser.empty() && (is_opaque || type.pointers > 0)) {
      arguments.push_back(bound_spelling(parameter.initialiser, bindings));
    } else if (contains(type.spelling, "optional<")) {
      arguments.emplace_back("{}");
      sketch.notes.push_back(fmt::format("The optional `{}` is left out.", parameter.name));
    } else if (type.kind == Type::Kind::nothing && type.pointers == 1) {
      arguments.push_back(
          maker.make(parameter.name, cast_of(parameter.name, function.body, view, bindings).value_or(type)));
    } else {
      arguments.push_back(maker.make(parameter.name, parameter, view.value_passed(function, arguments.size())));
    }
    if (type.pointers == 1 && sketch.tensors.size() > first_tensor &&
        is_copied_from_host(function, parameter.name, view)) {
      require_only_copied(function, parameter.name);
      sketch.tensors.back().is_on_host = true;
    }
  }
  const std::string call = fmt::format("{}({})", instance_name(function, bindings), join(arguments, ", "));
  sketch.call = {call};
  if (!torch_tensors.empty()) read_torch_uses(sketch, function, torch_tensors, view);
  return sketch;
}

}  // namespace warpsmith::infer
