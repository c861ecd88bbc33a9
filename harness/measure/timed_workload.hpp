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

  /// Of the device's work in the task's `prepare`, if it has one.
  [[nodiscard]] std::optional<Measured> time_prepare();

  [[nodiscard]] std::optional<HardwareCounters> count(CounterTier tier);

 private:
  /// Copies of the scratch that one program's `prepare` filled, since each packs it in its own way.
  using Prepared = std::vector<std::pair<Extent, Buffer>>;

  [[nodiscard]] Prepared prepare(const Preparation::Caller& call);
  void load(const Case& test, const Prepared& prepared);
  void record_plan();
  [[nodiscard]] Times interleave(Timed other, const Prepared& others);

  Bench& bench_;
  Case checked_;
  Examination& examination_;
  Gpu::Turn turn_;
  Processor& processor_;
  Workspace tensors_;
  CallArguments arguments_;
  Prepared prepared_;
  LaunchPlan plan_;
};

}  // namespace warpsmith
