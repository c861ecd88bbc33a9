#include "harness/task/task_request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/editable.hpp"
#include "harness/compile/header_walk.hpp"
#include "harness/compile/include_scope.hpp"
#include "harness/task/limits.hpp"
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

Axes sizes_in(const std::vector<std::string>& settings) {
  Axes sizes(settings.size());
  std::ranges::transform(settings, sizes.begin(), parse_setting);
  return sizes;
}

Task load_task(const TaskRequest& request) {
  Task task = load_task(request.file);
  task.may_run_python = request.run_python;
  task.compile_flags.insert(task.compile_flags.end(), request.compile_flags.begin(), request.compile_flags.end());
  // Messages name the source by this path, which for an inferred task climbs out of the data folder.
  if (Path& source = task.baseline.path; contains(source.string(), "/../"))
    source = (std::filesystem::proximate(source.parent_path()) / source.filename()).lexically_normal();
  static_cast<void>(headers_within_limits(task.baseline, include_folders(task, task.baseline)));
  join_editable_headers(task);
  set_sizes(task, sizes_in(request.sizes));
  // Setting an axis can make two workloads one.
  std::vector<Workload> distinct;
  for (const Workload& workload : task.workloads) {
    require_memory_within_limit(task, workload.axes);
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
