#pragma once

#include <optional>

#include "harness/emulator/checker.hpp"
#include "harness/task/task.hpp"

namespace warpsmith {

/// A call's first kernel, if it is launched with programmatic serialisation, runs beside its caller's last one until
/// it waits for that. This notes what it does to the tensors before then.
class EarlyStart final : public emulator::Checker {
 public:
  EarlyStart(const Task& task, std::vector<Extent> tensors) : task_(task), tensors_(std::move(tensors)) {}

  // The first of each, as a `race`.
  [[nodiscard]] const std::optional<Finding>& early_read() const { return read_; }
  [[nodiscard]] const std::optional<Finding>& early_write() const { return write_; }

  void begin_step(const Step& step) override;
  [[nodiscard]] bool begin_launch(const emulator::Grid& /*grid*/) override { return !kernel_.empty(); }
  [[nodiscard]] bool needs_one_thread() const override { return true; }
  [[nodiscard]] std::unique_ptr<emulator::Observer> make_observer() override;

 private:
  class Watcher;

  void note(const emulator::Warp& warp, const emulator::Instruction& by, Address address, emulator::AccessKind kind);

  const Task& task_;
  std::vector<Extent> tensors_;
  std::string kernel_;       ///< The current step's, if it may run beside the caller's.
  bool has_waited_ = false;  ///< Something in the caller's stream has waited for the caller's work.
  std::optional<Finding> read_;
  std::optional<Finding> write_;
};

}  // namespace warpsmith
