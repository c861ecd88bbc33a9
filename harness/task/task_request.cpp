#include "harness/task/task_request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/task/task_file.hpp"

namespace warpsmith {
namespace {

void set_size(Task& task, const std::string& setting) {
  const std::size_t equals = setting.find('=');
  if (equals == std::string::npos) throw InputError(fmt::format("--set {} has no value; write AXIS=VALUE", setting));
  const std::string_view name = trim(std::string_view(setting).substr(0, equals));
  const auto axis = std::ranges::find(task.axes, name, &Axis::name);
  if (axis == task.axes.end()) {
    std::vector<std::string> known;
    known.reserve(task.axes.size());
    for (const Axis& each : task.axes) known.push_back(each.name);
    throw InputError(
        fmt::format("--set {}: the task has no axis `{}`\nhelp: {}", setting, name, suggestion(name, known)));
  }
  const std::int64_t value = Expression{setting.substr(equals + 1)}.value({});
  if (!axis->allows(value)) {
    throw InputError(fmt::format("--set {}: the task does not allow that size\nhelp: use {}, or widen the axis in {}",
                                 setting, axis->at_most(value), task.file.string()));
  }
  for (Workload& workload : task.workloads) workload.axes[axis - task.axes.begin()].value = value;
}

}  // namespace

Task load_task(const TaskRequest& request) {
  Task task = load_task(request.file);
  task.may_run_python = request.run_python;
  task.compile_flags.insert(task.compile_flags.end(), request.compile_flags.begin(), request.compile_flags.end());
  for (const std::string& setting : request.sizes) set_size(task, setting);
  // Setting an axis can make two workloads one.
  std::vector<Workload> distinct;
  for (const Workload& workload : task.workloads) {
    const auto same = std::ranges::find(distinct, workload.axes, &Workload::axes);
    if (same == distinct.end()) {
      distinct.push_back(workload);
    } else {
      same->weight += workload.weight;
    }
  }
  task.workloads = std::move(distinct);
  return task;
}

Json task_request_to_json(const TaskRequest& request) {
  return {{"file", (std::filesystem::current_path() / request.file).string()},
          {"compile_flags", request.compile_flags},
          {"sizes", request.sizes},
          {"notes", request.notes}};
}

TaskRequest task_request_from_json(const Json& object) {
  return {object.at("file").get<std::string>(), object.at("compile_flags"), object.at("sizes"), object.at("notes")};
}

}  // namespace warpsmith
