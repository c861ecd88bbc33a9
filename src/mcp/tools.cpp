#include "src/mcp/tools.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::mcp {
namespace {

using Kind = Parameter::Kind;
using Parameters = std::vector<Parameter>;

/// Clients give up on a call after 60 s.
constexpr double usual_wait_seconds = 50;
constexpr double longest_wait_seconds = 3600;

constexpr Parameter task_parameter{
    "task", Kind::text, "", "The path of a .cu file, a task's folder or its task.toml; or a shipped task's name", true};
constexpr Parameter candidate_parameter{"candidate", Kind::text, "",
                                        "The path of a .cu file to judge in place of the task's own"};
constexpr Parameter nvcc_parameter{"nvcc", Kind::flag, "--nvcc",
                                   "Build the whole file with nvcc, as its user will. Slower; do it before you finish"};
constexpr Parameter job_parameter{"job", Kind::text, nullptr, "The id that a call gave", true};
constexpr Parameter wait_parameter{"wait_seconds", Kind::seconds, nullptr,
                                   "How long to wait for the result before giving a job id in its place"};

Parameters with_task_flags(Parameters own) {
  own.insert(own.end(), {{"device", Kind::text, "--device", "auto, gpu[:N] or emulator[:NAME], such as emulator:a100"},
                         {"seed", Kind::count, "--seed", "The same seed gives the same test cases"},
                         {"set", Kind::sizes, "--set", R"(Sizes for the workloads, such as {"rows": 4096})"},
                         {"launcher", Kind::text, "--launcher", "For a bare .cu file: the function or kernel to call"},
                         {"include", Kind::texts, "--include", "Folders that hold headers"},
                         {"define", Kind::texts, "--define", "Macros, as NAME or NAME=VALUE"},
                         wait_parameter});
  return own;
}

std::vector<Tool> make_tools() {
  return {
      {.name = "init",
       .description = "Works out the task of a .cu file (its call, shapes and value ranges), and writes it as a "
                      "task.toml to correct. The other tools also take a bare .cu file.",
       .parameters =
           with_task_flags({{"task", Kind::text, "", "The path of a .cu file", true},
                            {"output", Kind::text, "--output", "The task file or its folder; by default beside it"},
                            {"force", Kind::flag, "--force", "Write over a task file that exists"}}),
       .wait_seconds = usual_wait_seconds,
       .judges = false,
       .may_call_model = true},
      {.name = "verify",
       .description = "Judges a CUDA file: fuzzes it against an fp64 reference, and checks for races, bad accesses and "
                      "uninitialised reads. Needs no GPU. Gives `verdict`, and unless that is `correct`, a `finding` "
                      "with the line and the shape. Keep the original as `task`, and pass a rewrite as `candidate`.",
       .parameters = with_task_flags({task_parameter, candidate_parameter, nvcc_parameter}),
       .wait_seconds = usual_wait_seconds,
       .is_read_only = true},
      {.name = "profile",
       .description = "Verifies a CUDA file, then gives each workload's time, speed of light, bottleneck, counters and "
                      "`hotspots`: what to mend, on which line, for what gain. `basis` says whether a time was "
                      "measured on a GPU or modelled.",
       .parameters = with_task_flags({task_parameter, candidate_parameter, nvcc_parameter}),
       .wait_seconds = usual_wait_seconds,
       .is_read_only = true},
      {.name = "compare",
       .description = "Verifies and times CUDA files side by side, each against the task's own source. A speed-up is a "
                      "gain only if `over_baseline.low` is above 1.",
       .parameters = with_task_flags(
           {task_parameter, {"candidates", Kind::texts, "", "The paths of the .cu files", true}, nvcc_parameter}),
       .wait_seconds = usual_wait_seconds,
       .is_read_only = true},
      {.name = "lessons",
       .description = "What makes such a kernel faster: techniques with their method, an example and when they "
                      "backfire; lessons of earlier searches with their winning diffs; and earlier results. Give one "
                      "of `task`, `candidate` and `query`, or none to list all.",
       .parameters = {{"task", Kind::text, "", "The path of a .cu file or a task, for what suits its code"},
                      {"candidate", Kind::text, "", "The path of a .cu file, in place of the task's own"},
                      {"query", Kind::text, "", "Words to look for, such as `bank conflicts`"},
                      {"category", Kind::text, "--category", "Only this kind of operator, such as gemm"},
                      {"bottleneck", Kind::text, "--bottleneck", "memory, compute or latency; or a verdict to mend"},
                      {"limit", Kind::count, "--limit", "The most lessons, and winners; 8 by default"},
                      wait_parameter},
       .wait_seconds = usual_wait_seconds,
       .is_read_only = true,
       .judges = false},
      {.name = "optimize",
       .description = "Searches for a faster file, and writes the best one verified. It tunes the kernel's constants, "
                      "and asks a model only if the user has set one. It takes minutes, so it gives a job id for "
                      "`job_status`.",
       .parameters = with_task_flags(
           {task_parameter,
            {"output", Kind::text, "--output", "Where to write the result; by default in the run's folder"},
            {"max_time", Kind::text, "--max-time", "For the whole run, such as 90s or 10m"},
            {"max_tunings", Kind::count, "--max-tunings", "The most settings of the constants to try"},
            {"max_candidates", Kind::count, "--max-candidates", "The most files to ask a model for"},
            {"hints", Kind::texts, "--hint", "Ideas and limits for the model"}}),
       .wait_seconds = 2,
       .may_call_model = true},
      {.name = "job_status",
       .description = R"(Waits for a job. Gives its tool's result, or else `"status": "running"` and its progress.)",
       .parameters = {job_parameter, wait_parameter},
       .wait_seconds = usual_wait_seconds,
       .is_read_only = true},
      {.name = "job_cancel",
       .description = "Stops a job. A search still gives its best file so far.",
       .parameters = {job_parameter, wait_parameter},
       .wait_seconds = usual_wait_seconds}};
}

bool is_text(const Json& value) {
  return value.is_string() && !value.get_ref<const std::string&>().empty() &&
         value.get_ref<const std::string&>().find('\0') == std::string::npos;
}

bool is_count(const Json& value) { return value.is_number_unsigned(); }

struct KindRule {
  const char* schema;
  const char* in_words;
  bool (*holds)(const Json&);
};

const KindRule& rule_for(Kind kind) {
  // In the order of Parameter::Kind.
  static const std::array rules{
      KindRule{R"({"type": "string"})", "text that is not empty", is_text},
      KindRule{R"({"type": "array", "items": {"type": "string"}})", "a list of texts",
               [](const Json& value) { return value.is_array() && std::ranges::all_of(value, is_text); }},
      KindRule{R"({"type": "integer", "minimum": 0})", "a whole number from 0", is_count},
      KindRule{R"({"type": "number", "minimum": 0, "maximum": 3600})", "a number from 0 to 3600",
               [](const Json& value) { return value.is_number() && value >= 0 && value <= longest_wait_seconds; }},
      KindRule{R"({"type": "boolean"})", "true or false", [](const Json& value) { return value.is_boolean(); }},
      KindRule{R"({"type": "object", "additionalProperties": {"type": "integer", "minimum": 0}})",
               "an object of whole numbers",
               [](const Json& value) { return value.is_object() && std::ranges::all_of(value, is_count); }}};
  return rules.at(static_cast<std::size_t>(kind));
}

std::vector<std::string> values_of(const Json& value) {
  if (value.is_array()) return value;
  if (!value.is_object()) return {value.is_string() ? value.get<std::string>() : value.dump()};
  std::vector<std::string> sizes;
  for (const auto& [axis, size] : value.items()) sizes.push_back(axis + "=" + size.dump());
  return sizes;
}

}  // namespace

std::span<const Tool> tools() {
  static const std::vector<Tool> all = make_tools();
  return all;
}

Json Tool::description_for_clients() const {
  Json schema{{"type", "object"}, {"properties", Json::object()}, {"required", Json::array()}};
  for (const Parameter& parameter : parameters) {
    Json& property = schema["properties"][parameter.name] = Json::parse(rule_for(parameter.kind).schema);
    property["description"] = parameter.description;
    if (parameter.kind == Kind::seconds) property["default"] = wait_seconds;
    if (parameter.is_required) schema["required"].push_back(parameter.name);
  }
  return {{"name", name},
          {"description", description},
          {"inputSchema", schema},
          {"annotations", {{"readOnlyHint", is_read_only}, {"openWorldHint", may_call_model}}}};
}

Json Tool::checked(const Json& arguments) const {
  std::vector<std::string> names;
  std::ranges::transform(parameters, std::back_inserter(names), &Parameter::name);
  Json result = Json::object();
  for (const auto& [key, given] : arguments.items()) {
    if (given.is_null()) continue;
    auto parameter = std::ranges::find(parameters, key, &Parameter::name);
    // `candidate` for `candidates`.
    if (parameter == parameters.end()) parameter = std::ranges::find(parameters, key + "s", &Parameter::name);
    if (parameter == parameters.end()) {
      throw InputError(fmt::format("{} takes no `{}`\nhelp: {}", name, key, suggestion(key, names)));
    }
    const Json value = parameter->kind == Kind::texts && given.is_string() ? Json::array({given}) : given;
    if (const KindRule& rule = rule_for(parameter->kind); !rule.holds(value)) {
      throw InputError(fmt::format("`{}` must be {}", key, rule.in_words));
    }
    if (result.contains(parameter->name)) throw InputError(fmt::format("`{}` is given twice", parameter->name));
    result[parameter->name] = value;
  }
  for (const Parameter& parameter : parameters) {
    if (parameter.is_required && !result.contains(parameter.name)) {
      throw InputError(fmt::format("{} needs `{}`\nhelp: {}", name, parameter.name, parameter.description));
    }
  }
  return result;
}

std::vector<std::string> Tool::command_line(const Json& arguments, const std::vector<std::string>& defaults) const {
  std::vector<std::string> line{name, "--json"};
  line.insert(line.end(), defaults.begin(), defaults.end());
  std::vector<std::string> operands;
  for (const Parameter& parameter : parameters) {
    if (parameter.flag == nullptr || !arguments.contains(parameter.name)) continue;
    const Json& value = arguments.at(parameter.name);
    if (parameter.kind == Kind::flag) {
      if (value.get<bool>()) line.emplace_back(parameter.flag);
      continue;
    }
    for (std::string& text : values_of(value)) {
      if (*parameter.flag != '\0') line.emplace_back(parameter.flag);
      (*parameter.flag != '\0' ? line : operands).push_back(std::move(text));
    }
  }
  if (name == "lessons") {
    line.front() = "kb";
    if (!arguments.contains("limit")) line.insert(line.end(), {"--limit", "8"});
    operands =
        operands.empty() ? std::vector<std::string>{"list"} : std::vector<std::string>{"search", operands.back()};
  }
  // So that no path is taken for a flag.
  line.emplace_back("--");
  line.insert(line.end(), operands.begin(), operands.end());
  return line;
}

}  // namespace warpsmith::mcp
