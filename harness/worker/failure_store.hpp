#pragma once

#include <string>
#include <vector>

#include "harness/evaluator.hpp"
#include "harness/task/task.hpp"

namespace warpsmith {

/// The calls that files of one task have failed, kept under the data folder from command to command. Each entry is a
/// file of its own, published by renaming, so any number of processes may share the store. It only saves time and
/// sharpens verdicts, so trouble with the disk is not an error.
class FailureStore {
 public:
  explicit FailureStore(const Task& task);

  /// The newest first. None for a job that has failed by itself before, so that it gives the same result again.
  [[nodiscard]] std::vector<std::string> to_try_on(const Job& job) const;

  void keep(const Job& job, const Evaluation& evaluation) const;

 private:
  Path folder_;
};

}  // namespace warpsmith
