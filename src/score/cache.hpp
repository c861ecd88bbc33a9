#pragma once

#include "harness/evaluator.hpp"
#include "harness/task/task.hpp"

namespace warpsmith::score {

/// Evaluations on the emulator, under a hash of all that they depend on. A GPU's are never kept, since a card's times
/// change while the files do not. It only saves time, so trouble with the disk is not an error.
class ScoreCache {
 public:
  /// `setting` names the device, the toolchain and the limits. Drops the entries that have long gone unused.
  explicit ScoreCache(std::string_view setting);

  /// Empty if the verdict may depend on files that cannot be listed, such as what a reference.py imports.
  [[nodiscard]] std::optional<std::string> key_of(const Task& task, const Job& job) const;

  /// Empty if there is no entry, a damaged one, or none that was timed at `shapes` too.
  [[nodiscard]] std::optional<Evaluation> find(const std::string& key, const std::vector<Axes>& shapes);

  [[nodiscard]] int damaged_entries() const { return damaged_entries_; }

  /// Passes over a verdict that a busy machine may have caused.
  void keep(const std::string& key, const std::vector<Axes>& shapes, const Evaluation& evaluation) const;

 private:
  [[nodiscard]] std::optional<Evaluation> read(const std::string& name);

  Path folder_;
  std::string build_;
  int damaged_entries_ = 0;
};

}  // namespace warpsmith::score
