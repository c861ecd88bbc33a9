#include "src/score/score_json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/base/or_null.hpp"
#include "harness/base/text.hpp"
#include "harness/evaluation_json.hpp"
#include "src/score/totals.hpp"

// Reading is in read_scores.cpp.

namespace warpsmith::score {
namespace {

/// A saved file leaves out paths, line numbers and messages, which would change it where the kernels have not changed.
enum class Detail { saved, full };

void add_line(Json& object, const SourceLine& line, Detail detail) {
  if (detail == Detail::full && !line.file.empty()) object["file"] = line.file;
  if (detail == Detail::full && line.number > 0) object["line"] = line.number;
  if (!line.code.empty()) object["code"] = line.code;
}

Json write(const Fault& fault, Detail detail) {
  Json object{{"kind", fault.kind}};
  if (!fault.place.empty()) object["place"] = fault.place;
  add_line(object, fault.line, detail);
  if (detail == Detail::saved) return object;
  object.update({{"message", fault.message}, {"axes", axes_to_json(fault.axes)}});
  if (!fault.replay.empty()) object["replay"] = fault.replay;
  return object;
}

Json write(const KernelCounts& kernel, Detail detail) {
  Json object{{"name", kernel.name},
              {"time_us", kernel.time_us},
              {"launch", values_to_json(kernel.launch)},
              {"counters", values_to_json(kernel.counters)}};
  if (detail == Detail::full) object["modelled_limits_us"] = values_to_json(kernel.limits_us);
  return object;
}

Json write(const LineCounts& line, Detail detail) {
  Json object = Json::object();
  add_line(object, line.line, detail);
  if (detail == Detail::full) object.update({{"kernel", line.kernel}, {"share", line.share}});
  object.update(values_to_json(line.counters));
  return object;
}

template <class Item>
Json write(const std::vector<Item>& items, Detail detail) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(write(item, detail));
  return list;
}

Json write(const WorkloadScore& workload, Detail detail) {
  Json object{{"axes", axes_to_json(workload.axes)}};
  if (detail == Detail::full || workload.axes != workload.declared_axes)
    object["declared_axes"] = axes_to_json(workload.declared_axes);
  if (detail == Detail::full || workload.weight != 1) object["weight"] = workload.weight;
  object["time_us"] = workload.time_us;
  if (!workload.timer.empty()) object.update({{"margin", workload.margin}, {"timer", workload.timer}});
  if (workload.is_sampled) object["sampled"] = true;
  if (detail == Detail::full) {
    object.update({{"baseline_time_us", workload.baseline_time_us}, {"speed_of_light_us", workload.speed_of_light_us}});
  }
  object.update({{"kernels", write(workload.kernels, detail)}, {"lines", write(workload.lines, detail)}});
  return object;
}

void add_details(Json& object, const TaskScore& task, const Conditions& conditions) {
  object.update(
      {{"basis", conditions.basis()}, {"file", task.file}, {"weak", task.is_weak}, {"warnings", task.warnings}});
  if (task.is_weak) object["weakness"] = task.weakness;
  if (const auto& raw = task.over_baseline)
    object["over_baseline"] = {{"ratio", raw->ratio}, {"low", raw->low}, {"high", raw->high}};
  if (task.over_saved) object["over_saved"] = *task.over_saved;
  if (task.beside_saved) object["beside_saved"] = write(*task.beside_saved, Detail::full);
  if (const auto& search = task.search) {
    object.update({{"run", search->run}, {"stopped_by", search->stopped_by}, {"cost_usd", or_null(search->cost_usd)}});
  }
}

Json write(const TaskScore& task, const Conditions& conditions, Detail detail) {
  Json object{{"name", task.name}};
  if (detail == Detail::full || task.path != task.name) object["path"] = task.path;
  object.update({{"category", task.category},
                 {"verdict", task.verdict()},
                 {"speedup", task.speedup},
                 {"sol_score", task.sol_score}});
  if (task.over_rival) object.update({{"rival", task.rival}, {"over_rival", *task.over_rival}});
  if (task.is_weak) object["weak"] = true;
  if (task.fault) object["finding"] = write(*task.fault, detail);
  if (!task.accepted.empty()) object["accepted"] = write(task.accepted, detail);
  if (detail == Detail::full) add_details(object, task, conditions);
  object["workloads"] = Json::array();
  for (const WorkloadScore& workload : task.workloads) {
    if (detail == Detail::full || workload.weight > 0) object["workloads"].push_back(write(workload, detail));
  }
  if (!task.source.empty()) object["source"] = split_lines(task.source);
  return object;
}

Json head_of(const Conditions& conditions) {
  Json object{{"format", 1},
              {"device", {{"kind", conditions.device_kind}, {"name", conditions.device}}},
              {"basis", conditions.basis()},
              {"compiler", conditions.compiler},
              {"toolchain", conditions.toolchain}};
  if (!conditions.is_measured()) {
    object["device"]["figures"] = conditions.device_figures;
    object["time_model"] = conditions.time_model;
  }
  object["seed"] = conditions.seed;
  return object;
}

Json tasks_of(const Scoreboard& board, Detail detail) {
  Json list = Json::array();
  for (const TaskScore& task : board.tasks) list.push_back(write(task, board.conditions, detail));
  return list;
}

Json figures_of(const Totals& totals) {
  const auto figure = [](double value, int tasks) { return tasks > 0 ? Json(value) : Json(); };
  Json fast_p;
  for (std::size_t i = 0; i < totals.fast_p.size(); ++i)
    fast_p[fmt::format("{:g}", fast_p_thresholds[i])] = figure(totals.fast_p[i], totals.tasks);
  return {{"count", totals.tasks},
          {"correct", totals.correct},
          {"geomean_speedup", figure(totals.geomean_speedup, totals.tasks)},
          {"fast_p", fast_p},
          {"sol_score", figure(totals.sol_score, totals.tasks)},
          {"over_rivals", figure(totals.over_rivals, totals.tasks_with_rivals)}};
}

Json write(const CounterShift& shift) { return values_to_json({{"before", shift.before}, {"after", shift.after}}); }

Json write(const Remark& remark) {
  Json object{
      {"level", name_of(remark.level)}, {"task", remark.task}, {"kind", remark.kind}, {"message", remark.message}};
  add_line(object, remark.line, Detail::full);
  if (!remark.replay.empty()) object["replay"] = remark.replay;
  if (!remark.cause) return object;
  if (!remark.cause->kernel.empty()) object["kernel"] = remark.cause->kernel;
  if (const auto& counter = remark.cause->counter) {
    object["counter"] = counter->name;
    object.update(write(*counter));
  }
  if (const auto& on_line = remark.cause->on_line) object["on_line"] = write(*on_line);
  for (const CounterShift& other : remark.cause->others) object["other_counters"][other.name] = write(other);
  return object;
}

/// As JSON with an indent of 2, but a shape or a line of source takes one line.
std::string laid_out(const Json& value, const std::string& indent, bool may_be_flat = true) {
  if (!value.is_structured() || value.empty()) return json_text(value);
  const bool is_flat = may_be_flat && std::ranges::none_of(value, &Json::is_structured);
  std::vector<std::string> parts;
  for (const auto& [key, member] : value.items()) {
    parts.push_back((value.is_object() ? json_text(key) + ": " : "") +
                    laid_out(member, indent + "  ", key != "counters" && key != "source"));
  }
  const std::string inner =
      is_flat ? join(parts, ", ") : fmt::format("\n{0}  {1}\n{0}", indent, join(parts, ",\n  " + indent));
  return value.is_object() ? "{" + inner + "}" : "[" + inner + "]";
}

}  // namespace

Json score_to_json(const Scoreboard& board) {
  Json object = head_of(board.conditions);
  object["passed"] = board.has_passed();
  if (board.was_interrupted) object["interrupted"] = true;
  if (const auto& gate = board.gate)
    object["gate"] = {{"against", gate->files}, {"threshold", gate->threshold}, {"strict", gate->is_strict}};
  object.update(figures_of(totals_of(board.tasks)));
  object["from_cache"] = board.from_cache;
  object.update({{"remarks", Json::array()}, {"categories", Json::array()}});
  for (const Totals& totals : totals_by_category(board.tasks)) {
    object["categories"].emplace_back(Json{{"name", totals.category}}).update(figures_of(totals));
  }
  for (const Remark& remark : board.remarks) object["remarks"].push_back(write(remark));
  object["tasks"] = tasks_of(board, Detail::full);
  return object;
}

std::string saved_text(const Scoreboard& board) {
  Json object = head_of(board.conditions);
  object["tasks"] = tasks_of(board, Detail::saved);
  return laid_out(object, "") + "\n";
}

}  // namespace warpsmith::score
