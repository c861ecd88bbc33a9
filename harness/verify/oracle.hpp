#pragma once

#include <list>
#include <memory>

#include "harness/evaluation.hpp"
#include "harness/verify/budget.hpp"
#include "harness/verify/score.hpp"

namespace warpsmith {

/// What outputs and scratch hold when a case's call begins. NaN shows in sums, a large number in maxima.
[[nodiscard]] std::byte garbage_for(const Case& test);

/// Judges outputs against the task's fp64 reference, or else against its baseline. What it works out is kept for the
/// next candidate if its processor's memory is private. Otherwise it exists only while `judge` runs.
class Oracle {
 public:
  /// Called before one of the task's programs runs, to set the device's limits.
  using Prepare = std::function<void(const Axes&)>;

  Oracle(const Task& task, TrustedProgram& baseline, TrustedProgram* reference, Budget& budget,
         std::unique_ptr<Processor> processor, Prepare prepare);

  [[nodiscard]] Processor& processor() const { return *processor_; }

  /// Throws a `wrong_result`. Empty if the values are beyond what the baseline handles, so the case proves nothing.
  [[nodiscard]] std::optional<Accuracy> judge(const Case& test, const Outputs& outputs);

  [[nodiscard]] std::size_t baseline_reads_back(const Case& test);
  [[nodiscard]] StreamConduct baseline_conduct(const Case& test);

  /// The share of an element's scale that honest code stays under: 0 for exact integers, and empty where elements
  /// cannot be judged one by one.
  [[nodiscard]] std::optional<double> tolerance(const Tensor& output, const Axes& axes);

  /// The most memory that `judge` takes.
  [[nodiscard]] double bytes_needed(const Axes& axes) const;

 private:
  struct Known {
    Case test;
    Outputs truth;
    Outputs slack;
  };

  struct Worst {
    std::size_t tensor = 0;
    Score score;
  };

  [[nodiscard]] Known& known(const Case& test);
  [[nodiscard]] Outputs true_outputs(const Case& test, const Disturbance& disturbance = {});
  [[nodiscard]] Worst worst_score(const Known& known, const Outputs& outputs, double limit) const;
  [[nodiscard]] std::optional<CallResult> baseline_result(const Case& test);
  [[noreturn]] void reject(const Known& known, const Outputs& outputs, double limit) const;
  [[nodiscard]] double value_at(const Array& array, std::size_t index) const;
  [[nodiscard]] bool is_garbage(const Array& array, std::size_t index, std::byte garbage) const;

  const Task& task_;
  TrustedProgram& baseline_;
  TrustedProgram& truth_;
  Budget& budget_;
  std::unique_ptr<Processor> processor_;
  Prepare prepare_;
  std::list<Known> known_;  ///< The most recently used first.
};

}  // namespace warpsmith
