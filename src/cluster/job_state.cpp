#include "src/cluster/job_state.hpp"

namespace warpsmith::cluster {

const std::string& JobState::hear(const Attempt& attempt, News news, std::string detail, Clock::time_point now) {
  if (result) return order::drop_it;
  deaths.erase(attempt.id);
  if (news == News::holding) return hold(attempt, now);
  if (holder_ && holder_->id == attempt.id) holder_.reset();
  if (news == News::result) {
    result = std::move(detail);
  } else if (news == News::failed) {
    failures[attempt.worker_id] = attempt.worker_name + ": " + detail;
  } else if (news == News::lost) {
    losses.push_back(std::move(detail));
  }
  return order::go_on;
}

const std::string& JobState::hold(const Attempt& attempt, Clock::time_point now) {
  if (failures.contains(attempt.worker_id)) return order::leave_it;
  if (holder_ && holder_->id != attempt.id) {
    // A server that has restarted delivers again what is still being worked on.
    if (now - last_heard_ < lease_time() - beat_time()) return order::leave_it;
    count_holder_as_dead();
  }
  if (is_set_aside()) return order::drop_it;
  holder_ = attempt;
  last_heard_ = now;
  return order::go_on;
}

void JobState::check_holder(Clock::time_point now) {
  if (holder_ && now - last_heard_ > 2 * lease_time()) count_holder_as_dead();
}

void JobState::count_holder_as_dead() {
  deaths[holder_->id] = holder_->worker_name;
  holder_.reset();
}

}  // namespace warpsmith::cluster
