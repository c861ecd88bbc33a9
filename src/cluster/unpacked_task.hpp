#pragma once

#include "harness/task/task_request.hpp"
#include "harness/worker/worker_pool.hpp"
#include "src/cluster/file_tree.hpp"

namespace warpsmith::cluster {

/// A PackedTask, laid out in a folder of its own. Its sender is not trusted: a task that names or includes a file of
/// this machine is refused before that file's text can reach a message.
class UnpackedTask {
 public:
  /// Throws InputError, or EnvironmentError if this machine cannot hold it.
  UnpackedTask(const std::string& bytes, FileTree further_headers);

  /// With each path as the sender knows it.
  [[nodiscard]] std::string as_sent(std::string_view text) const;

  TaskRequest request;
  Task task;
  DeviceChoice device;  ///< Which to emulate, and the sender's limits.
  PoolOptions options;

 private:
  void unpack(const Json& sent, FileTree further_headers);
  void anchor_definition() const;
  void require_inside(const Path& path, const std::string& name) const;
  void require_own_headers() const;

  TemporaryFolder folder_;
  Path root_;
};

}  // namespace warpsmith::cluster
