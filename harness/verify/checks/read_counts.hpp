#pragma once

#include "harness/emulator/checker.hpp"
#include "harness/task/task.hpp"

namespace warpsmith {

/// How often one call reads each element of its inputs.
class ReadCounts final : public emulator::Checker {
 public:
  using Counts = std::vector<std::uint32_t>;

  /// Starts from zero, for a call with these tensors.
  void begin(const Task& task, const std::vector<Extent>& tensors);

  /// By tensor, and by element as they lie in memory. Empty for a tensor that is no input.
  [[nodiscard]] const std::vector<Counts>& counts() const { return counts_; }

  [[nodiscard]] bool begin_launch(const emulator::Grid& /*grid*/) override { return true; }
  [[nodiscard]] bool needs_one_thread() const override { return true; }
  [[nodiscard]] std::unique_ptr<emulator::Observer> make_observer() override;
  void copy(const Copy& copy) override { note({copy.from, copy.to.bytes}); }

 private:
  class Watcher;

  void note(const Extent& read);

  std::vector<Extent> tensors_;
  std::vector<Counts> counts_;
};

}  // namespace warpsmith
