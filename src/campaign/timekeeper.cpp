#include "src/campaign/timekeeper.hpp"

#include <algorithm>

#include "agents/search/search.hpp"

namespace warpsmith::campaign {

Timekeeper::Timekeeper(const Plan& plan, Record& record) : used_before_(record.used_seconds) {
  using WallClock = std::chrono::system_clock;
  if (!plan.done_by.empty()) {
    const WallTime now = WallClock::now();
    if (record.done_by != plan.done_by) record.done_by_time = WallClock::to_time_t(time_of_day(plan.done_by, now));
    allowed_ = Seconds(static_cast<double>(record.done_by_time)) - now.time_since_epoch();
  }
  record.done_by = plan.done_by;
  if (plan.search.max_time)
    allowed_ = std::min(allowed_.value_or(Seconds::max()), *plan.search.max_time - used_before_);
}

double Timekeeper::used_seconds() const { return (used_before_ + elapsed()).count(); }

bool Timekeeper::must_end_turns(Seconds finish_needs) const {
  return allowed_ &&
         (began_late() || *allowed_ - elapsed() <= std::min(finish_needs, *allowed_ * largest_share_for_finish));
}

bool Timekeeper::must_end_finish() const { return allowed_ && !began_late() && elapsed() >= *allowed_; }

}  // namespace warpsmith::campaign
