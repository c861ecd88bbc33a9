#include "harness/launch/plan_recorder.hpp"

#include <utility>

#include "harness/launch/stand_in/protocol.hpp"

namespace warpsmith {
namespace {

// No launcher's event has these numbers. A wait takes an event as it stands, so each serves again and again.
constexpr std::uint32_t from_default_stream = 0;
constexpr std::uint32_t to_default_stream = 1;

}  // namespace

void PlanRecorder::add(Step step) {
  const auto* wait = std::get_if<Synchronize>(&step.operation);
  if (wait == nullptr || wait->scope == Synchronize::Scope::stream) link_to_default_stream(step.stream);
  if (wait != nullptr && wait->scope == Synchronize::Scope::device) ahead_.clear();
  if (step.stream == protocol::callers_stream) step.stream = 0;
  append(std::move(step));
}

void PlanRecorder::link_to_default_stream(std::uint32_t stream) {
  if (stream == protocol::legacy_stream) {
    for (const std::uint32_t other : std::exchange(ahead_, {})) {
      append({RecordEvent{to_default_stream}, other});
      append({WaitForEvent{to_default_stream}, 0});
    }
    ++default_work_;
  } else if ((stream & protocol::non_blocking) == 0) {
    // Before the caller's stream adds to stream 0, since other streams do not wait for that.
    if (std::exchange(default_work_recorded_, default_work_) != default_work_) {
      append({RecordEvent{from_default_stream}, 0});
    }
    if (stream == protocol::callers_stream) return;
    if (std::exchange(seen_[stream], default_work_) != default_work_)
      append({WaitForEvent{from_default_stream}, stream});
    ahead_.insert(stream);
  }
}

void PlanRecorder::mark_while(Track& track, const auto& may_overlap) {
  for (; !track.unmarked.empty() && may_overlap(track.unmarked.back().moment); track.unmarked.pop_back()) {
    plan.steps[track.unmarked.back().step].may_overlap = true;
  }
}

void PlanRecorder::append(Step step) {
  const StreamOrder::Moment now = order_.add(step);
  if (is_work(step.operation) || std::holds_alternative<Lifetime>(step.operation)) {
    Track& own = tracks_[step.stream];
    const auto* launch = std::get_if<Launch>(&step.operation);
    const bool starts_early = launch != nullptr && launch->starts_early && own.ends_with_launch;
    const auto is_beside = [&](StreamOrder::Moment other) {
      return !order_.precedes(other, now) || (starts_early && other == own.last_work && !order_.is_finished(other));
    };
    for (auto& [stream, track] : tracks_) {
      step.may_overlap = step.may_overlap || (track.last_work && is_beside(*track.last_work));
      mark_while(track, is_beside);
    }
    own.last_work = now;
    own.ends_with_launch = launch != nullptr;
    own.unmarked.push_back({now, plan.steps.size()});
  }
  plan.steps.push_back(std::move(step));
}

void PlanRecorder::expect_overlaps() {
  for (auto& [stream, track] : tracks_) {
    mark_while(track, [&](StreamOrder::Moment moment) { return !order_.is_finished(moment); });
  }
}

}  // namespace warpsmith
