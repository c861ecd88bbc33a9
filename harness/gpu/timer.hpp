#pragma once

#include <memory>
#include <string>

#include "harness/gpu/gate.hpp"
#include "harness/gpu/replay.hpp"

namespace warpsmith::gpu {

class Timer {
 public:
  virtual ~Timer() = default;

  /// As `Measured::timer` has it.
  [[nodiscard]] virtual std::string name() const = 0;

  /// Replays once, to the end. The card must be idle, and the replay must have run before: a kernel's first launch
  /// may wait for the card, which it cannot do behind the gate.
  [[nodiscard]] virtual double time_us(Replay& replay) = 0;
};

/// Between two events on the main stream. They add a few microseconds.
[[nodiscard]] std::unique_ptr<Timer> make_event_timer(Card& card, Gate& gate);

/// From the first start to the last end in CUPTI's activity records. Both it and its timer throw CuptiFailure.
/// Kernels of different streams overlap only if `concurrent`, which slows those of many short blocks.
[[nodiscard]] std::unique_ptr<Timer> make_activity_timer(Card& card, Gate& gate, bool concurrent);

}  // namespace warpsmith::gpu
