#pragma once

#include <functional>
#include <memory>

#include "harness/base/process.hpp"
#include "harness/device_choice.hpp"
#include "harness/evaluator.hpp"
#include "harness/task/task.hpp"

namespace warpsmith {

struct Bench;
struct Case;
struct CaseOutcome;
class Examination;
class WorkloadTimer;

/// What a Judge tells the process that watches over it. Any may be empty.
struct JudgeListener {
  /// It has waited this much longer for its turn on the card, which is no candidate's doing.
  std::function<void(Seconds)> waited;

  /// Takes the warnings about the machine, which otherwise go in the evaluation that first meets them.
  std::function<void(const std::string&)> notice;

  /// The evaluation is whole but for the rivals, whose code may yet take the process down.
  std::function<void(const Evaluation&)> before_rivals;
};

/// Evaluates files for one task on one device, in this process. The program puts each in a worker: see WorkerPool.
class Judge {
 public:
  /// Throws EnvironmentError if the GPU cannot be used, or a workload needs more memory than there is or is allowed.
  Judge(Task task, const DeviceChoice& device, JudgeListener listener = {});
  Judge(const Judge&) = delete;
  Judge& operator=(const Judge&) = delete;
  ~Judge();

  /// As Evaluator::evaluate. `threads` is how many the emulator may use.
  [[nodiscard]] Evaluation evaluate(const Job& job, int threads = 1);

  /// Whatever is timed from now on is timed at this shape too, which the task must allow. Unless a workload runs at it,
  /// its profile follows theirs in Evaluation::workloads, with a weight of 0.
  void also_time(Axes shape) { further_shapes_.push_back(std::move(shape)); }

  /// What every evaluation of this task starts from: the device and the oracle.
  [[nodiscard]] Evaluation blank_evaluation() const;

  /// A kernel has ruined the GPU's context, and only a new process can go on.
  [[nodiscard]] bool is_spent() const;

 private:
  [[nodiscard]] Evaluation judge(const Job& job);
  void let_stand_in(const std::string& source);
  void pass_on_notices(Evaluation& evaluation);
  void examine(const Job& job, Evaluation& evaluation);
  void measure(const Job& job, std::vector<CaseOutcome> outcomes, Examination& examination, Evaluation& evaluation);
  [[nodiscard]] WorkloadProfile profile_of(const Job& job, CaseOutcome outcome, Examination& examination);
  void time_further_shapes(const Job& job, Examination& examination, Evaluation& evaluation);
  void time_rivals(const std::vector<Case>& passed, Examination& examination, Evaluation& evaluation);
  void time_python_rivals(const std::vector<Case>& passed, Evaluation& evaluation);

  JudgeListener listener_;
  std::unique_ptr<Bench> bench_;
  std::unique_ptr<WorkloadTimer> timer_;
  std::vector<Axes> further_shapes_;
};

}  // namespace warpsmith
