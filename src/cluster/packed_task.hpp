#pragma once

#include "harness/device_choice.hpp"
#include "harness/task/task_request.hpp"
#include "harness/worker/worker_pool.hpp"
#include "src/cluster/file_tree.hpp"

namespace warpsmith::cluster {

/// All that a machine with none of our files needs in order to judge for a task. UnpackedTask is its other end.
class PackedTask {
 public:
  /// `task` is what `request` loaded. Throws InputError if it cannot travel.
  PackedTask(const TaskRequest& request, const Task& task, const DeviceChoice& device, const PoolOptions& options);

  [[nodiscard]] std::string take_bytes() { return std::move(bytes_); }

  /// The headers that a candidate includes and may include, and the task does not.
  [[nodiscard]] FileTree further_headers(const std::string& source) const;

 private:
  std::vector<Path> include_folders_;
  std::set<Path> packed_;
  std::string bytes_;
};

}  // namespace warpsmith::cluster
