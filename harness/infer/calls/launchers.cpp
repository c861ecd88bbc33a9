#include "harness/infer/calls/launchers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/text.hpp"

namespace warpsmith::infer {
namespace {

using Kind = Launcher::Kind;

/// Also those that are named without <<< >>>, as for cudaLaunchKernel.
std::vector<std::string> kernels_run_by(const Function& function, const SourceView& view) {
  std::vector<std::string> names;
  const auto add = [&](std::string_view name) {
    if (std::ranges::count(names, name) == 0) names.emplace_back(name);
  };
  for (const Function* each : view.reached_from(function)) {
    for (const CallSite& call : each->is_device_only ? std::span<const CallSite>() : each->calls) {
      if (call.is_launch() && view.callee_of(call) != nullptr) {
        add(call.callee);
      } else if (call.is_launch() || call.callee.starts_with("cudaLaunch")) {
        for (const Function& kernel : view.functions) {
          if (kernel.is_kernel && has_run(each->body, {kernel.name})) add(kernel.name);
        }
      }
    }
  }
  return names;
}

bool holds_tensor(const Type& type, const SourceView& view) {
  if (type.kind == Type::Kind::torch_tensor) return true;
  if (type.pointers == 1 && (type.dtype || type.kind == Type::Kind::nothing)) return true;
  if (type.pointers > 0 || type.fields == nullptr) return false;
  return std::ranges::any_of(*type.fields,
                             [&](const Variable& field) { return type_of(field, view, {}).pointers > 0; });
}

/// Whether it works on what it is given, unlike a function that makes its own data or reads files.
bool takes_tensors(const Function& function, const SourceView& view) {
  Bindings anything;
  for (const Variable& parameter : function.template_parameters) anything.emplace(parameter.name, "float");
  bool takes_any = false;
  for (const Variable& parameter : function.parameters) {
    const Type type = type_of(parameter, view, anything);
    if (type.pointers > 1 || (type.spelling == "char" && is_named_like(parameter.name, {"file", "name", "path"})))
      return false;
    takes_any = takes_any || holds_tensor(type, view);
  }
  return takes_any;
}

bool reaches(const Launcher& outer, const Launcher& inner, const SourceView& view) {
  if (outer.kind != Kind::function || &outer == &inner) return false;
  if (inner.kind != Kind::function) return std::ranges::count(kernels_run_by(*outer.function, view), inner.name()) > 0;
  return outer.function != inner.function && std::ranges::count(view.reached_from(*outer.function), inner.function) > 0;
}

/// The kernels of a file's part may be launched from the rest of it.
void add_kernels(const SourceView& view, const auto& is_own, bool is_part, std::vector<Launcher>& all) {
  for (const Function& kernel : view.functions) {
    if (!kernel.is_kernel || std::ranges::count(all, kernel.name, &Launcher::name) > 0) continue;
    auto launches = view.callers_of(kernel);
    std::erase_if(launches, [](const auto& launch) { return launch.first->is_device_only; });
    auto in_file = std::ranges::find_if(launches, [&](const auto& launch) { return is_own(*launch.first); });
    if (in_file == launches.end() && is_part && is_own(kernel)) in_file = launches.begin();
    if (in_file != launches.end()) {
      all.push_back({Kind::lifted, in_file->first, in_file->second});
    } else if (is_own(kernel)) {
      all.push_back({Kind::written, &kernel});
    }
  }
}

/// What the launcher runs, if that is one kernel.
std::vector<Launcher> with_fallbacks(const Launcher& chosen, const std::vector<Launcher>& all, const SourceView& view) {
  std::vector<Launcher> ways{chosen};
  if (chosen.kind != Kind::function || kernels_run_by(*chosen.function, view).size() != 1) return ways;
  for (const Launcher& other : all) {
    if (other.kind != Kind::written && reaches(chosen, other, view)) ways.push_back(other);
  }
  return ways;
}

std::optional<Launcher> named_launcher(const SourceView& view, const std::vector<Launcher>& all,
                                       const std::string& name) {
  const auto is_named = [&](const Function& function) {
    return function.name == name || function.qualified_name == name;
  };
  for (const Launcher& launcher : all) {
    if (launcher.name() == name || (launcher.kind != Kind::lifted && is_named(*launcher.function))) return launcher;
  }
  for (const Function& function : view.functions) {
    if (!is_named(function)) continue;
    if (function.is_kernel) return Launcher{Kind::written, &function};
    const std::vector<std::string> kernels = kernels_run_by(function, view);
    if (kernels.empty()) continue;
    if (takes_tensors(function, view) && !function.is_method) return Launcher{Kind::function, &function};
    if (kernels.size() == 1 && kernels[0] != name) return named_launcher(view, all, kernels[0]);
    throw InputError(
        fmt::format("`{}` makes its own data, so one of its launches is lifted out of it\nhelp: pass "
                    "--launcher with one of {}",
                    name, join(kernels, ", ")));
  }
  return std::nullopt;
}

/// Of the launches of a template, the one with these arguments.
void pick_instance(Launcher& lifted, const SourceView& view) {
  const Function* kernel = view.callee_of(*lifted.launch);
  for (const auto& [host, launch] : view.callers_of(*kernel)) {
    std::string arguments;
    for (const Code argument : launch->template_arguments) arguments += spelling_of(argument) + ",";
    if (replace_all(arguments, " ", "") != replace_all(lifted.template_arguments, " ", "") + ",") continue;
    lifted = {Kind::lifted, host, launch};
    return;
  }
  lifted = {Kind::written, kernel, nullptr, false, lifted.template_arguments};
}

bool is_type_parameter(const Variable& parameter) { return is_at(parameter.type, 0, {"typename", "class"}); }

std::vector<std::string> arguments_of_first_user(const Function& function, const SourceView& view, int depth) {
  constexpr int deepest = 4;
  const Code code = view.code();
  for (std::size_t at = 0; (at = find_run(code, {function.name, "<"}, at)) < code.size(); ++at) {
    const auto user =
        std::ranges::find_if(view.functions, [&](const Function& each) { return holds_place(each.body, code[at]); });
    const bool is_in_function = user != view.functions.end();
    if (is_in_function && (&*user == &function || depth > deepest)) continue;
    const Bindings outer = is_in_function ? bindings_for(*user, view, "", depth + 1) : Bindings();
    std::vector<std::string> arguments;
    for (const Code argument : split_at_commas(part_of(code, at + 2, end_of_angles(code, at + 1)))) {
      const bool is_global = argument.size() == 1 && (!is_word_at(argument, 0) || view.constant(argument[0].text));
      const std::optional<Number> local = is_in_function && !is_global ? view.value_in(*user, argument) : std::nullopt;
      arguments.push_back(local ? fmt::format("{:.0f}", local->value) : bound_spelling(argument, outer));
    }
    if (!arguments.empty()) return arguments;
  }
  return {};
}

void note_fixed_and_divided_sizes(Sketch& sketch, const Function& called, const SourceView& view) {
  constexpr double large = 256;
  const std::string call = join(sketch.probe_call.empty() ? sketch.call : sketch.probe_call, "\n");
  Names words = view.words_reached_from(called);
  for (const Token& token : tokenize(call)) words.insert(token.text);
  for (const std::string_view word : words) {
    const Number number = view.constant(word).value_or(Number());
    if (number.is_whole && number.value >= large && number.value < 0x1p40 && !sketch.taken.contains(word))
      sketch.constants.push_back({std::string(word), static_cast<std::int64_t>(number.value)});
  }
  std::ranges::stable_sort(sketch.constants, std::greater(), &AxisValue::value);
  for (SizeSketch& size : sketch.sizes) {
    const auto divides = [&](const SizeSketch& other) { return has_run(view.code(), {size.name, "/", other.name}); };
    size.is_shared_out = std::ranges::any_of(sketch.sizes, divides);
  }
}

}  // namespace

std::string Launcher::name() const { return std::string(kind == Kind::lifted ? launch->callee : function->name); }

const Function& Launcher::called(const SourceView& view) const {
  return kind == Kind::lifted ? *view.callee_of(*launch) : *function;
}

std::string Launcher::describe(const SourceView& view) const {
  const std::string line = function->line > 0 ? fmt::format(" (line {})", function->line) : "";
  if (kind == Kind::written) return fmt::format("{}{}: a kernel, whose launch would be written", name(), line);
  if (kind == Kind::lifted) return fmt::format("{}: a kernel, as `{}`{} launches it", name(), function->name, line);
  const std::vector<std::string> kernels = kernels_run_by(*function, view);
  return fmt::format("{}{}: launches {}", name(), line,
                     kernels.size() > 2 ? fmt::format("{} kernels", kernels.size()) : join(kernels, " and "));
}

std::vector<Launcher> launchers_of(const SourceView& view, const Names& part) {
  const auto is_own = [&](const Function& function) {
    return part.empty() ? function.line > 0 : part.contains(function.name);
  };
  std::vector<Launcher> all;
  for (const Function& function : view.functions) {
    const bool is_host = is_own(function) && !function.is_device_only && !function.is_method;
    if (is_host && function.name != "main" && std::ranges::count(all, function.name, &Launcher::name) == 0 &&
        takes_tensors(function, view) && !kernels_run_by(function, view).empty()) {
      all.push_back({Kind::function, &function});
    }
  }
  add_kernels(view, is_own, !part.empty(), all);
  const bool launches_any = std::ranges::count(all, Kind::written, &Launcher::kind) < std::ssize(all);
  for (Launcher& inner : all) {
    inner.is_inner = (inner.kind == Kind::written && launches_any) ||
                     std::ranges::any_of(all, [&](const Launcher& outer) { return reaches(outer, inner, view); });
  }
  // The first is the one that is suggested.
  std::ranges::stable_partition(all,
                                [&](const Launcher& launcher) { return takes_tensors(launcher.called(view), view); });
  std::ranges::stable_partition(all, std::logical_not(), &Launcher::is_inner);
  return all;
}

std::vector<Launcher> choose_launcher(const SourceView& view, const std::vector<Launcher>& all,
                                      const std::string& name) {
  if (name.empty()) {
    if (std::ranges::count(all, false, &Launcher::is_inner) != 1) return {};
    return with_fallbacks(*std::ranges::find(all, false, &Launcher::is_inner), all, view);
  }
  const std::size_t open = name.find('<');
  std::optional<Launcher> chosen = named_launcher(view, all, std::string(trim(name.substr(0, open))));
  if (!chosen) {
    std::vector<std::string> known(all.size());
    std::ranges::transform(all, known.begin(), &Launcher::name);
    throw InputError(fmt::format("the file has no launcher or kernel `{}`\nhelp: {}", name, suggestion(name, known)));
  }
  if (open == std::string::npos) return with_fallbacks(*chosen, all, view);
  chosen->template_arguments = name.substr(open + 1, name.rfind('>') - open - 1);
  if (chosen->kind == Kind::lifted) pick_instance(*chosen, view);
  return {*chosen};
}

Bindings bindings_for(const Function& function, const SourceView& view, const std::string& given, int depth) {
  Bindings bindings;
  if (function.template_parameters.empty()) return bindings;
  std::vector<std::string> arguments;
  const std::vector<Token> tokens = tokenize(given);
  for (const Code argument : split_at_commas(tokens)) arguments.push_back(spelling_of(argument));
  if (arguments.empty()) arguments = arguments_of_first_user(function, view, depth);
  for (const Variable& parameter : function.template_parameters) {
    std::string value = bindings.size() < arguments.size() ? arguments[bindings.size()]
                                                           : bound_spelling(parameter.initialiser, bindings);
    if (is_type_parameter(parameter) && (value.empty() || value == "scalar_t")) value = "float";
    if (value.empty()) {
      throw CannotTell(
          fmt::format("nothing in the file gives `{0}` of the template `{1}` a value\nhelp: name all of "
                      "its arguments, as in --launcher '{1}<...>'",
                      parameter.name, function.name));
    }
    bindings.emplace(parameter.name, value);
  }
  return bindings;
}

std::string instance_name(const Function& function, const Bindings& bindings) {
  std::vector<std::string> arguments;
  arguments.reserve(function.template_parameters.size());
  for (const Variable& parameter : function.template_parameters)
    arguments.push_back(bindings.find(parameter.name)->second);
  return function.qualified_name + (arguments.empty() ? "" : "<" + join(arguments, ", ") + ">");
}

Sketch sketch_of(const Launcher& launcher, const SourceView& view) {
  const Function& function = *launcher.function;
  const Bindings bindings = bindings_for(function, view, launcher.template_arguments);
  Sketch sketch = launcher.kind == Kind::function ? sketch_function(function, view, bindings)
                  : launcher.kind == Kind::lifted ? sketch_lifted(function, *launcher.launch, view)
                                                  : sketch_written(function, view, bindings);
  if (launcher.kind != Kind::lifted && !bindings.empty() && launcher.template_arguments.empty()) {
    sketch.notes.push_back(fmt::format("The template is called as `{}`; --launcher '{}<...>' names another instance.",
                                       instance_name(function, bindings), function.name));
  }
  set_globals(sketch, view);
  note_fixed_and_divided_sizes(sketch, launcher.called(view), view);
  return sketch;
}

}  // namespace warpsmith::infer
