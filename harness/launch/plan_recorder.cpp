#include "harness/launch/plan_recorder.hpp"

#include <utility>

#include "harness/launch/stand_in/protocol.hpp"

namespace warpsmith {

void PlanRecorder::add(Operation operation, std::uint64_t stream) {
  const auto number = stream < protocol::first_handle ? 0 : static_cast<std::uint32_t>(stream);
  if (std::holds_alternative<Synchronize>(operation)) {
    ahead_.clear();
  } else if (number == 0) {
    for (auto& [other, is_ahead] : ahead_) {
      if (std::exchange(is_ahead, false)) order(other, 0);
    }
    ++default_work_;
  } else if ((number & protocol::non_blocking) == 0) {
    if (std::exchange(seen_[number], default_work_) != default_work_) order(0, number);
    ahead_[number] = true;
  }
  plan.steps.push_back({std::move(operation), number});
}

void PlanRecorder::order(std::uint32_t earlier, std::uint32_t later) {
  // No launcher's event has this number, and a wait takes an event as it stands, so one serves every link.
  constexpr std::uint32_t link = 0;
  plan.steps.push_back({RecordEvent{link}, earlier});
  plan.steps.push_back({WaitForEvent{link}, later});
}

}  // namespace warpsmith
