#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "harness/base/folders.hpp"
#include "harness/base/process.hpp"
#include "harness/device_choice.hpp"
#include "harness/evaluator.hpp"
#include "harness/task/task_request.hpp"
#include "harness/worker/failure_store.hpp"

namespace warpsmith {

struct PoolOptions {
  int jobs = 1;                     ///< Processor cores to use.
  Seconds time_limit{900};          ///< For one evaluation, less its waits for a card. The devices have tighter limits.
  Path program = own_executable();  ///< Its `main` must honour `worker_argument`.
  bool remembers_failures = true;   ///< Tries what earlier files of the task failed first. See FailureStore.
  std::vector<Axes> also_timed;     ///< See Judge::also_time.
};

/// How many evaluations make progress at once on that device, with that many cores.
[[nodiscard]] int slots_for(const DeviceChoice& device, int jobs);

/// Evaluates in worker processes, which stay alive to keep the oracle's results. One that hangs costs the candidate
/// that it held; one that dies, only if the next dies of it too. A worker keeps to one card, and so does each
/// evaluation. A warning about the machine goes in the first evaluation that meets it, and in no other.
class WorkerPool : public Evaluator {
 public:
  /// `task` is what `request` loaded.
  WorkerPool(TaskRequest request, Task task, DeviceChoice device, PoolOptions options);
  ~WorkerPool() override;

  [[nodiscard]] std::optional<Evaluation> evaluate(const Job& job, std::stop_token stop) override;
  [[nodiscard]] int slots() const override;

 private:
  class Worker;

  /// One card, or the emulator.
  struct Site {
    DeviceChoice device;
    std::vector<std::unique_ptr<Worker>> idle;
    int busy = 0;
  };

  TaskRequest request_;
  Task task_;
  PoolOptions options_;
  FailureStore failures_;
  int slots_;
  std::mutex mutex_;
  std::condition_variable_any slot_freed_;
  std::vector<Site> sites_;
  std::set<std::string> notices_given_;
  int busy_ = 0;
};

}  // namespace warpsmith
