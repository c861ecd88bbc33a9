#pragma once

#include "harness/verify/examination.hpp"

namespace warpsmith {

/// A candidate on a workload that it has passed, ready to be timed. It holds the GPU, and one set of tensors that
/// all the code timed shares, so that none gains from where its memory lies.
class TimedWorkload {
 public:
  /// A Rejection that is the other code's doing, not the candidate's.
  struct OthersFault {
    Rejection rejection;
  };

  struct Times {
    Measured other;
    Measured candidate;
  };

  TimedWorkload(Bench& bench, const Case& checked, Examination& examination);

  [[nodiscard]] const LaunchPlan& plan() const { return plan_; }
  [[nodiscard]] const CallArguments& arguments() const { return arguments_; }

  /// The two in turn, each sample on values of its own. One of the candidate's samples that count is then judged.
  [[nodiscard]] Times time_against(const Program& other);

  /// The same, once the library's outputs have been judged.
  [[nodiscard]] Times time_against(const LibraryCall& other);

  [[nodiscard]] std::optional<HardwareCounters> count(CounterTier tier);

 private:
  void load(const Case& test);
  [[nodiscard]] Times interleave(Timed other);

  Bench& bench_;
  Case checked_;
  Examination& examination_;
  Gpu::Turn turn_;
  Processor& processor_;
  Workspace tensors_;
  CallArguments arguments_;
  LaunchPlan plan_;
};

}  // namespace warpsmith
