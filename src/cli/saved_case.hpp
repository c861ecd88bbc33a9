#pragma once

#include "harness/device_choice.hpp"
#include "harness/evaluator.hpp"
#include "harness/task/task_request.hpp"

namespace warpsmith::cli {

/// If the evaluation has a finding, writes one file, named by its content, and gives the finding its path. It holds the
/// failing calls, the file judged, and the task with all of its files, so it can be replayed whatever becomes of those,
/// and anywhere. If it cannot be written, the evaluation gets a warning instead.
void save_case(Evaluation& evaluation, const TaskRequest& request, const Task& task, const DeviceChoice& device,
               const Job& job);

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
