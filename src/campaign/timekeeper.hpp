#pragma once

#include "src/campaign/plan.hpp"
#include "src/campaign/store.hpp"

namespace warpsmith::campaign {

/// The time that one process of a campaign has, by `max_time` and `done_by`. It runs from construction.
class Timekeeper {
 public:
  /// Notes in the record what moment `done_by` means, so that "07:00" stays the morning that it first meant.
  Timekeeper(const Plan& plan, Record& record);

  /// By this process and those before it.
  [[nodiscard]] double used_seconds() const;

  /// Whether the time was up before it began. Finish then has no limit, or what was found could never be delivered.
  [[nodiscard]] bool began_late() const { return allowed_ && allowed_->count() <= 0; }

  /// Finish gets what it needs, up to its largest share of the time.
  [[nodiscard]] bool must_end_turns(Seconds finish_needs) const;
  [[nodiscard]] bool must_end_finish() const;

 private:
  [[nodiscard]] Seconds elapsed() const { return Clock::now() - started_; }

  Clock::time_point started_ = Clock::now();
  Seconds used_before_;
  std::optional<Seconds> allowed_;
};

}  // namespace warpsmith::campaign
