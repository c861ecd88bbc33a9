#include "harness/task/task_request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/task/relations.hpp"
#include "harness/task/task_file.hpp"

namespace warpsmith {
namespace {

AxisValue parse_setting(const std::string& setting) {
  const std::size_t equals = setting.find('=');
  if (equals == std::string::npos) throw InputError(fmt::format("--set {} has no value; write AXIS=VALUE", setting));
  return {std::string(trim(setting.substr(0, equals))), Expression{setting.substr(equals + 1)}.value({})};
}

}  // namespace

Task load_task(const TaskRequest& request) {
  Task task = load_task(request.file);
  task.may_run_python = request.run_python;
  task.compile_flags.insert(task.compile_flags.end(), request.compile_flags.begin(), request.compile_flags.end());
  Axes settings;
  std::ranges::transform(request.sizes, std::back_inserter(settings), parse_setting);
  set_sizes(task, settings);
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
