#pragma once

#include <memory>

#include "harness/device_choice.hpp"
#include "harness/evaluator.hpp"
#include "harness/task/task.hpp"

namespace warpsmith {

struct Bench;
struct Program;
class WorkloadTimer;

/// Evaluates files for one task on one device, in this process. The program puts each in a worker: see WorkerPool.
class Judge {
 public:
  Judge(Task task, const DeviceChoice& device);
  Judge(const Judge&) = delete;
  Judge& operator=(const Judge&) = delete;
  ~Judge();

  /// As Evaluator::evaluate. `threads` is how many the emulator may use.
  [[nodiscard]] Evaluation evaluate(const Job& job, int threads = 1);

  /// What every evaluation of this task starts from: the device and the oracle.
  [[nodiscard]] Evaluation blank_evaluation() const;

  /// A kernel has ruined the GPU's context, and only a new process can go on.
  [[nodiscard]] bool is_spent() const;

 private:
  void examine(const Job& job, Evaluation& evaluation);
  void emulate_before_gpu(const Program& program, std::uint64_t seed, Evaluation& evaluation);

  std::unique_ptr<Bench> bench_;
  std::unique_ptr<WorkloadTimer> timer_;
};

}  // namespace warpsmith
