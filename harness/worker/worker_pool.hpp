#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "harness/base/folders.hpp"
#include "harness/base/process.hpp"
#include "harness/device_choice.hpp"
#include "harness/evaluator.hpp"
#include "harness/task/task_request.hpp"

namespace warpsmith {

struct PoolOptions {
  int jobs = 1;                     ///< Processor cores to use.
  Seconds time_limit{900};          ///< For one evaluation. The devices have much tighter limits of their own.
  Path program = own_executable();  ///< Its `main` must honour `worker_argument`.
};

/// Evaluates in worker processes, which stay alive to keep the oracle's results. One that crashes or hangs costs the
/// candidate that it held, and is replaced.
class WorkerPool : public Evaluator {
 public:
  /// `task` is what `request` loaded.
  WorkerPool(TaskRequest request, Task task, DeviceChoice device, PoolOptions options);
  ~WorkerPool() override;

  [[nodiscard]] std::optional<Evaluation> evaluate(const Job& job, std::stop_token stop) override;
  [[nodiscard]] int slots() const override;

 private:
  class Worker;

  TaskRequest request_;
  Task task_;
  DeviceChoice device_;
  PoolOptions options_;
  std::mutex mutex_;
  std::condition_variable_any slot_freed_;
  std::vector<std::unique_ptr<Worker>> idle_;
  int busy_ = 0;
};

}  // namespace warpsmith
