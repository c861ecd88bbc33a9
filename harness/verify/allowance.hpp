#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "harness/task/task.hpp"

namespace warpsmith {

/// Which findings let a file go on: those of a kind that the task allows, on a place where the baseline has one too.
/// A rule is broken only by what the baseline does not do, so `rule_violation` needs no leave.
class Allowance {
 public:
  explicit Allowance(const Task& task) : task_(task) {}

  [[nodiscard]] bool allows(Verdict kind) const;

  /// Starts on a file. The baseline has whatever it has, which may differ from seed to seed.
  void begin(bool is_baseline, std::uint64_t seed);

  /// About the file begun last. From any thread.
  [[nodiscard]] bool accepts(const Finding& finding, const Axes& axes);

  /// One for each kind and place.
  [[nodiscard]] std::vector<Finding> accepted() const { return accepted_; }

  /// A finding was turned down only because the baseline's are not known yet.
  [[nodiscard]] bool needs_baseline() const { return needs_baseline_; }
  void set_baseline(std::vector<Finding> findings) { baseline_ = std::move(findings); }

 private:
  const Task& task_;
  std::mutex mutex_;
  std::optional<std::vector<Finding>> baseline_;
  std::vector<Finding> accepted_;
  std::uint64_t seed_ = 0;
  bool is_baseline_ = false;
  bool needs_baseline_ = false;
};

}  // namespace warpsmith
