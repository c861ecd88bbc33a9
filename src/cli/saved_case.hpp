#pragma once

#include "harness/evaluator.hpp"
#include "harness/task/task_request.hpp"

namespace warpsmith::cli {

/// Writes one file under the data folder, named by its content, and returns its path. It holds the failing calls, the
/// file judged, and the task with all of its files, so it can be replayed whatever becomes of those, and anywhere.
[[nodiscard]] Path save_case(const TaskRequest& request, const Task& task, const std::string& device, const Job& job,
                             const Evaluation& evaluation);

/// A saved case, with its task unpacked in a temporary folder.
struct SavedCase {
  /// Throws InputError.
  explicit SavedCase(const Path& file);

  TemporaryFolder folder;
  TaskRequest request;
  std::string device;
  Job job;
  Evaluation evaluation;  ///< As it was.
};

}  // namespace warpsmith::cli
