#pragma once

#include <string>
#include <vector>

#include "harness/base/json_fwd.hpp"
#include "harness/task/task.hpp"

namespace warpsmith {

/// A task file and what the command line changes in it: enough for another process to load the same task.
struct TaskRequest {
  Path file;
  std::vector<std::string> compile_flags;  ///< Already checked.
  std::vector<std::string> sizes;          ///< AXIS=VALUE, for every workload.
  std::vector<std::string> notes;          ///< What was assumed, if the task was inferred. Every result repeats them.
  bool run_python = false;                 ///< Only a flag sets it, so it is never stored.
};

/// Reads each AXIS=VALUE. Throws InputError.
[[nodiscard]] Axes sizes_in(const std::vector<std::string>& settings);

/// Throws InputError.
[[nodiscard]] Task load_task(const TaskRequest& request);

/// With the file's absolute path.
[[nodiscard]] Json task_request_to_json(const TaskRequest& request);
[[nodiscard]] TaskRequest task_request_from_json(const Json& object);

}  // namespace warpsmith
