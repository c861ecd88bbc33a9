#include "harness/launch/stream_order.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace warpsmith {
namespace {

// The clocks take memory in proportion to their product.
constexpr std::size_t most_streams = 1024;
constexpr std::size_t most_events = 8192;

}  // namespace

bool is_work(const Operation& operation) {
  return !std::holds_alternative<RecordEvent>(operation) && !std::holds_alternative<WaitForEvent>(operation) &&
         !std::holds_alternative<Synchronize>(operation) && !std::holds_alternative<Lifetime>(operation);
}

std::string describe(const Operation& work) {
  if (const auto* launch = std::get_if<Launch>(&work)) return fmt::format("kernel `{}`", launch->kernel->name);
  if (const auto* fill = std::get_if<Fill>(&work)) return fmt::format("a memset of {} B", fill->to.bytes);
  if (const auto* copy = std::get_if<Copy>(&work)) return fmt::format("a copy of {} B", copy->to.bytes);
  if (const auto* up = std::get_if<Upload>(&work)) return fmt::format("a copy of {} B from the host", up->data.size());
  if (const auto* down = std::get_if<Download>(&work)) {
    return fmt::format("a copy of {} B to the host", down->from.bytes);
  }
  if (const auto* rows = std::get_if<Rows>(&work)) {
    return fmt::format("a {} of {} rows", std::holds_alternative<Fill>(rows->first) ? "memset" : "copy", rows->count);
  }
  return std::get<Lifetime>(work).ends ? "cudaFreeAsync" : "cudaMallocAsync";
}

StreamOrder::Moment StreamOrder::add(const Step& step, Kind kind) {
  const std::uint32_t track = track_of(step.stream);
  const auto* wait = std::get_if<Synchronize>(&step.operation);
  VectorClock& clock = streams_[track];
  if (wait != nullptr && wait->scope == Synchronize::Scope::event) {
    await(wait->event, host_);
    return {track, clock[track]};
  }

  merge(clock, host_);
  if (kind != Kind::non_blocking) merge(clock, kind == Kind::legacy ? blocking_ : legacy_);
  if (const auto* event = std::get_if<WaitForEvent>(&step.operation)) await(event->event, clock);
  ++clock[track];
  if (kind != Kind::non_blocking) merge(kind == Kind::legacy ? legacy_ : blocking_, clock);
  if (const auto* event = std::get_if<RecordEvent>(&step.operation)) record(event->event, clock);
  if (wait != nullptr) merge(host_, clock);
  if (wait != nullptr && wait->scope == Synchronize::Scope::device) {
    host_.resize(streams_.size());
    for (std::size_t other = 0; other < streams_.size(); ++other) host_[other] = streams_[other][other];
  }
  return {track, clock[track]};
}

void StreamOrder::merge(VectorClock& into, const VectorClock& from) {
  into.resize(std::max(into.size(), from.size()));
  for (std::size_t i = 0; i < from.size(); ++i) into[i] = std::max(into[i], from[i]);
}

std::uint32_t StreamOrder::track_of(std::uint32_t stream) {
  if (const auto known = tracks_.find(stream); known != tracks_.end()) return known->second;
  if (streams_.size() > most_streams) {
    throw Rejection(Verdict::unsupported, fmt::format("the launcher uses over {} streams in one call", most_streams));
  }
  const auto track = static_cast<std::uint32_t>(streams_.size());
  streams_.emplace_back(track + 1);
  return tracks_[stream] = track;
}

void StreamOrder::record(std::uint32_t event, const VectorClock& clock) {
  events_[event] = clock;
  if (events_.size() > most_events) {
    throw Rejection(Verdict::unsupported, fmt::format("the launcher uses over {} events in one call", most_events));
  }
}

/// An event that this call has not recorded holds nothing back.
void StreamOrder::await(std::uint32_t event, VectorClock& clock) const {
  if (const auto recorded = events_.find(event); recorded != events_.end()) merge(clock, recorded->second);
}

}  // namespace warpsmith
