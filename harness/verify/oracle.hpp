#pragma once

#include <list>
#include <memory>

#include "harness/evaluation.hpp"
#include "harness/verify/budget.hpp"
#include "harness/verify/score.hpp"

namespace warpsmith {

/// What outputs and scratch hold when a case's call begins. NaN shows in sums, a large number in maxima.
[[nodiscard]] std::byte garbage_for(const Case& test);

/// Knows a case's inputs, and judges outputs against the task's fp64 reference, or else against its baseline.
/// All that it works out is kept for the next candidate.
class Oracle {
 public:
  /// Called before one of the task's programs runs, to set the device's limits.
  using Prepare = std::function<void(const Axes&)>;

  Oracle(const Task& task, TrustedProgram& baseline, TrustedProgram* reference, Budget& budget, Prepare prepare);

  [[nodiscard]] std::shared_ptr<const Inputs> inputs(const Case& test);

  /// Throws a `wrong_result`. Empty if the values are beyond what the baseline handles, so the case proves nothing.
  [[nodiscard]] std::optional<Accuracy> judge(const Case& test, const std::vector<Bytes>& outputs);

  [[nodiscard]] std::size_t baseline_reads_back(const Case& test);

 private:
  struct Known {
    Case test;
    std::shared_ptr<const Inputs> inputs;
    std::vector<Bytes> truth;
    std::vector<std::vector<float>> slack;
  };

  struct Worst {
    std::size_t tensor = 0;
    Score score;
  };

  [[nodiscard]] Known& known(const Case& test);
  [[nodiscard]] std::vector<Bytes> true_outputs(const Case& test, const Inputs& inputs);
  [[nodiscard]] Worst worst_score(const Known& known, const std::vector<Bytes>& outputs, double limit) const;
  [[nodiscard]] std::optional<CallResult> baseline_result(const Known& known);
  [[noreturn]] void reject(const Known& known, const std::vector<Bytes>& outputs, double limit) const;

  const Task& task_;
  TrustedProgram& baseline_;
  TrustedProgram& truth_;
  Budget& budget_;
  Prepare prepare_;
  std::list<Known> known_;  ///< The most recently used first.
};

}  // namespace warpsmith
