#pragma once

#include "src/cluster/client.hpp"
#include "src/cluster/packed_task.hpp"

namespace warpsmith::cluster {

/// Has a cluster's workers of one kind evaluate. One worker times the file and the baseline in turn on one card, and
/// its evaluation arrives whole, so no speed-up rests on the times of two cards.
class RemoteEvaluator : public Evaluator {
 public:
  /// As WorkerPool's.
  RemoteEvaluator(std::shared_ptr<Client> client, std::string kind, const TaskRequest& request, const Task& task,
                  const DeviceChoice& device, const PoolOptions& options);

  [[nodiscard]] std::optional<Evaluation> evaluate(const Job& job, std::stop_token stop) override;

  /// Those of the workers that are there now.
  [[nodiscard]] int slots() const override;

 private:
  [[nodiscard]] Evaluation unjudged(const Job& job, const std::string& why) const;

  std::shared_ptr<Client> client_;
  std::string kind_;
  std::string emulated_;
  PackedTask packed_;
  std::string task_id_ = unique_token();
  Payload task_;
  std::optional<FailureStore> failures_;

  std::mutex mutex_;
  std::map<std::string, std::string> set_aside_;  ///< Why, by the source's hash.
};

}  // namespace warpsmith::cluster
