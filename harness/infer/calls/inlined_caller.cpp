#include "harness/infer/calls/inlined_caller.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/infer/calls/host_values.hpp"
#include "harness/infer/calls/launchers.hpp"

namespace warpsmith::infer {
namespace {

bool ties_arguments(const Function& caller, const CallSite& call, const Function& host, const SourceView& view) {
  Bindings bindings = bindings_for(caller, view);
  HostValues values(caller, call, view, bindings);
  Names used;
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    if (!type_of(host.parameters[i], view, {}).is_integer() || !values.is_liftable(call.arguments[i])) continue;
    Names needs;
    values.add_closure(call.arguments[i], needs);
    used.merge(needs);  // Which leaves what both have.
    if (!needs.empty()) return true;
  }
  return false;
}

/// The function's body as a block that can stand in the caller's.
std::string block_for(const Function& caller, const CallSite& call, const Function& host, const CallSite& launch,
                      const SourceView& view) {
  Bindings names = bindings_for(host, view);
  const auto keep_apart = [&](std::string_view name) {
    const bool clashes =
        has_run(caller.body, {name}) || std::ranges::count(caller.parameters, name, &Variable::name) > 0;
    return names.try_emplace(std::string(name), std::string(name) + (clashes ? "_" : "")).first->second;
  };
  std::string block = "{ ";
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    const Variable& parameter = host.parameters[i];
    const Code argument = call.arguments[i];
    const Type type = type_of(parameter, view, names);
    if (argument.size() == 1 && is_word_at(argument, 0) && (type.is_integer() || !type.is_number())) {
      names.emplace(parameter.name, argument[0].text);
    } else if (!parameter.name.empty()) {
      block += fmt::format("{} {}{} = {}; ", bound_spelling(parameter.type, names),
                           std::string(parameter.pointers, '*'), keep_apart(parameter.name), spelling_of(argument));
    }
  }
  for (const Code statement : approach_to(host.body, launch.code[0]).statements) {
    for (const Variable& local : variables_declared_by(statement)) keep_apart(local.name);
  }
  return block + bound_spelling(host.body, names) + " } ";
}

std::ptrdiff_t launches_before(const Function& function, const CallSite& place) {
  return std::count_if(function.calls.data(), &place, [](const CallSite& call) { return call.is_launch(); });
}

}  // namespace

std::optional<InlinedCaller> inline_into_caller(const Function& host, const CallSite& launch, const SourceView& view) {
  const auto callers = view.callers_of(host);
  if (callers.empty()) return std::nullopt;
  const auto [caller, call] = callers[0];
  if (caller == &host || call->arguments.size() != host.parameters.size() ||
      !ties_arguments(*caller, *call, host, view))
    return std::nullopt;
  std::string text = view.text();
  text.insert(call->code[0].offset, block_for(*caller, *call, host, launch, view));
  InlinedCaller inlined{std::make_unique<SourceView>(SourceFile{"inlined.cu", text}, std::vector<std::string>())};
  if (inlined.view->functions.size() != view.functions.size()) return std::nullopt;
  inlined.host = &inlined.view->functions[caller - view.functions.data()];
  std::ptrdiff_t earlier = launches_before(*caller, *call) + launches_before(host, launch);
  for (const CallSite& each : inlined.host->calls) {
    if (each.is_launch() && earlier-- == 0) inlined.launch = &each;
  }
  if (inlined.launch == nullptr || inlined.launch->callee != launch.callee) return std::nullopt;
  return inlined;
}

}  // namespace warpsmith::infer
