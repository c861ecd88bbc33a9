// The part of score_json.hpp that reads.

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/evaluation_json.hpp"
#include "src/files/json_file.hpp"
#include "src/score/cause.hpp"
#include "src/score/conditions.hpp"
#include "src/score/score_json.hpp"

namespace warpsmith::score {
namespace {

constexpr JsonFormat scores_format{"saved scores", "`warpsmith score DIR --save FILE` writes them anew"};

void expect(bool is_so, const char* problem) {
  if (!is_so) throw std::invalid_argument(problem);
}

template <class Read>
auto read_list(const Json& list, Read read) {
  expect(list.is_array(), "something stands in the place of a list");
  std::vector<decltype(read(list))> items;
  for (const Json& item : list) items.push_back(read(item));
  return items;
}

std::optional<double> read_number(const Json& object, const char* key) {
  return object.value(key, Json()).is_null() ? std::nullopt : std::optional(object.at(key).get<double>());
}

SourceLine read_line(const Json& object) {
  return {object.value("file", ""), object.value("line", 0), object.value("code", "")};
}

Fault read_fault(const Json& object) {
  return {object.at("kind"),
          object.value("message", "The file that it was read from has no details."),
          read_line(object),
          object.value("place", ""),
          axes_from_json(object.value("axes", Json::object())),
          object.value("replay", "")};
}

KernelCounts read_kernel_counts(const Json& object) {
  return {object.at("name"), object.at("time_us"), values_from_json(object.at("launch")),
          values_from_json(object.at("counters")),
          values_from_json(object.value("modelled_limits_us", Json::object()))};
}

LineCounts read_line_counts(const Json& object) {
  LineCounts line{read_line(object), object.value("kernel", ""), object.value("share", 0.0)};
  for (const char* name : watched_counters()) {
    if (const std::optional<double> count = read_number(object, name)) line.counters.emplace_back(name, *count);
  }
  return line;
}

WorkloadScore read_workload_score(const Json& object) {
  WorkloadScore workload{axes_from_json(object.at("axes")),
                         axes_from_json(object.value("declared_axes", object.at("axes"))),
                         object.value("weight", 1.0),
                         object.at("time_us"),
                         object.value("margin", 0.0),
                         object.value("timer", ""),
                         object.value("sampled", false),
                         object.value("baseline_time_us", 0.0),
                         object.value("speed_of_light_us", 0.0),
                         read_list(object.at("kernels"), read_kernel_counts),
                         read_list(object.at("lines"), read_line_counts)};
  expect(workload.time_us > 0, "a time_us is not above zero");
  return workload;
}

TaskScore read_task_score(const Json& object) {
  TaskScore task{.name = object.at("name"),
                 .path = object.value("path", object.at("name")),
                 .category = object.at("category"),
                 .file = object.value("file", ""),
                 .accepted = read_list(object.value("accepted", Json::array()), read_fault),
                 .is_weak = object.value("weak", false),
                 .weakness = object.value("weakness", "the task is too weak"),
                 .speedup = object.at("speedup"),
                 .sol_score = object.at("sol_score"),
                 .over_rival = read_number(object, "over_rival"),
                 .rival = object.value("rival", ""),
                 .workloads = read_list(object.at("workloads"), read_workload_score),
                 .warnings = object.value("warnings", std::vector<std::string>())};
  if (object.contains("finding")) task.fault = read_fault(object["finding"]);
  if (object.contains("beside_saved")) task.beside_saved = read_fault(object["beside_saved"]);
  for (const std::string& line : object.value("source", std::vector<std::string>())) task.source += line + '\n';
  if (const auto raw = object.find("over_baseline"); raw != object.end()) {
    task.over_baseline = Speedup{raw->at("ratio"), raw->at("low"), read_number(*raw, "high").value_or(HUGE_VAL)};
  }
  if (object.contains("run"))
    task.search = SearchOutcome{object["run"], object.at("stopped_by"), read_number(object, "cost_usd")};
  expect(object.at("verdict") == task.verdict() && task.workloads.empty() == task.fault.has_value(),
         "a task's verdict, finding and workloads do not agree");
  return task;
}

TaskScore read_named_task(const Json& object) {
  try {
    return read_task_score(object);
  } catch (const std::exception& error) {
    throw std::invalid_argument(
        fmt::format("in the task {}: {}", object.value("name", "with no name"), json_problem(error)));
  }
}

Scoreboard read_board(const Json& object) {
  const Json& device = object.at("device");
  Scoreboard board{{device.at("kind"), device.at("name"), object.at("compiler"), object.at("toolchain"),
                    object.value("time_model", 0), device.value("figures", ""), object.at("seed")},
                   read_list(object.at("tasks"), read_named_task)};
  expect(object.at("basis") == board.conditions.basis(), "its basis is not that of its device");
  return board;
}

}  // namespace

void require_replaceable(const Path& file) { require_not_newer(file, scores_format); }

Scoreboard read_scores(const std::vector<std::string>& files) {
  Scoreboard all;
  for (const std::string& file : files) {
    Scoreboard part;
    read_json_file(file, scores_format, [&](const Json& object) { part = read_board(object); });
    if (&file == files.data()) all.conditions = part.conditions;
    require_comparable(all.conditions, part.conditions, file);
    if (part.conditions.seed != all.conditions.seed)
      throw InputError(fmt::format("{} and {} have different seeds", files[0], file));
    for (TaskScore& task : part.tasks) {
      if (all.find(task.path) != nullptr)
        throw InputError(fmt::format("the task {} is given twice, the second time in {}", task.path, file));
      all.tasks.push_back(std::move(task));
    }
  }
  std::ranges::sort(all.tasks, {}, &TaskScore::path);
  return all;
}

}  // namespace warpsmith::score
