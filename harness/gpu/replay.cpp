#include "harness/gpu/replay.hpp"

#include <cstring>

#include "harness/base/text.hpp"
#include "harness/gpu/memory.hpp"
#include "harness/gpu/module.hpp"
#include "harness/launch/stream_order.hpp"

namespace warpsmith::gpu {
namespace {

/// The driver's queue takes about a thousand operations, and then blocks the host.
constexpr std::size_t safe_queue_depth = 256;

bool is_device_work(const Step& step) {
  const Operation& operation = step.operation;
  if (const auto* fill = std::get_if<Fill>(&operation)) return fill->to.bytes > 0;
  if (const auto* copy = std::get_if<Copy>(&operation)) return copy->to.bytes > 0;
  if (const auto* upload = std::get_if<Upload>(&operation)) return !upload->data.empty();
  return is_work(operation);
}

bool is_ordering(const Step& step) {
  const Operation& operation = step.operation;
  return std::holds_alternative<RecordEvent>(operation) || std::holds_alternative<WaitForEvent>(operation) ||
         std::holds_alternative<Synchronize>(operation);
}

/// From the first work to the last. Waits outside that order nothing, and would only lengthen a time from events.
std::span<const Step> working_steps(const LaunchPlan& plan) {
  std::span<const Step> steps = plan.steps;
  while (!steps.empty() && !is_device_work(steps.front())) steps = steps.subspan(1);
  while (!steps.empty() && !is_device_work(steps.back())) steps = steps.first(steps.size() - 1);
  return steps;
}

}  // namespace

Replay::Replay(Card& card, const LaunchPlan& plan) : card_(card), link_(card.make_event(CU_EVENT_DISABLE_TIMING)) {
  for (const Step& step : working_steps(plan)) {
    if (!is_device_work(step) && !is_ordering(step)) continue;
    CUstream stream = stream_numbered(step.stream);
    actions_.push_back(
        std::visit([&](const auto& operation) { return action_for(operation, stream); }, step.operation));
  }
}

Replay::Replay(Card& card, const LibraryCall& call)
    : card_(card),
      link_(card.make_event(CU_EVENT_DISABLE_TIMING)),
      actions_{call.enqueue},
      suspect_(call.name),
      is_opaque_(true) {
  side_streams_.emplace(0, Owned<CUstream>(CU_STREAM_LEGACY, [](CUstream) {}));
}

Replay::Action Replay::action_for(const Launch& launch, CUstream stream) {
  ++launches_;
  starts_early_ = starts_early_ || launch.starts_early;
  if (const std::string name = "`" + launch.kernel->name + "`"; !contains(suspect_, name)) {
    suspect_ += (suspect_.empty() ? "" : " or ") + name;
  }
  return [ready = ReadyLaunch(card_, launch), stream]() mutable { ready.enqueue(stream); };
}

Replay::Action Replay::action_for(const Fill& fill, CUstream stream) {
  ++transfers_;
  return [this, fill, stream] { gpu::enqueue(card_, fill, stream); };
}

Replay::Action Replay::action_for(const Copy& copy, CUstream stream) {
  ++transfers_;
  return [this, copy, stream] { gpu::enqueue(card_, copy, stream); };
}

Replay::Action Replay::action_for(const Rows& rows, CUstream stream) {
  ++transfers_;
  return [this, rows, stream] { gpu::enqueue(card_, rows, stream); };
}

Replay::Action Replay::action_for(const Download& download, CUstream stream) {
  ++transfers_;
  void* pinned = pinned_.emplace_back(card_.make_pinned(download.from.bytes)).get();
  return [this, from = download.from, pinned, stream] {
    card_.check(card_.driver().cuMemcpyDtoHAsync(pinned, from.address, from.bytes, stream), "downloading");
  };
}

Replay::Action Replay::action_for(const Upload& upload, CUstream stream) {
  ++transfers_;
  // A copy from ordinary memory may block the host until the stream is idle.
  void* pinned = pinned_.emplace_back(card_.make_pinned(upload.data.size())).get();
  std::memcpy(pinned, upload.data.data(), upload.data.size());
  return [this, &upload, pinned, stream] {
    card_.check(card_.driver().cuMemcpyHtoDAsync(upload.to, pinned, upload.data.size(), stream), "uploading");
  };
}

Replay::Action Replay::action_for(const RecordEvent& record, CUstream stream) {
  return [this, event = event_numbered(record.event), stream] {
    card_.check(card_.driver().cuEventRecord(event, stream), "recording an event");
  };
}

Replay::Action Replay::action_for(const WaitForEvent& wait, CUstream stream) {
  return [this, event = event_numbered(wait.event), stream] {
    card_.check(card_.driver().cuStreamWaitEvent(stream, event, 0), "waiting for an event");
  };
}

CUstream Replay::stream_numbered(std::uint32_t number) {
  if (number == 0) return card_.stream();
  Owned<CUstream>& stream = side_streams_[number];
  if (!stream) stream = card_.make_stream();
  return stream.get();
}

CUevent Replay::event_numbered(std::uint32_t number) {
  Owned<CUevent>& event = events_[number];
  if (!event) event = card_.make_event(CU_EVENT_DISABLE_TIMING);
  return event.get();
}

void Replay::order(CUstream earlier, CUstream later) {
  // A wait takes the event as it stands, so one event serves every link.
  card_.check(card_.driver().cuEventRecord(link_.get(), earlier), "ordering streams");
  card_.check(card_.driver().cuStreamWaitEvent(later, link_.get(), 0), "ordering streams");
}

void Replay::join() {
  for (const auto& [number, stream] : side_streams_) order(stream.get(), card_.stream());
}

void Replay::enqueue(const std::function<void()>& before_blocking) {
  card_.set_suspect(suspect_);
  for (const auto& [number, stream] : side_streams_) order(card_.stream(), stream.get());
  std::size_t queued = 2 * side_streams_.size();
  for (const Action& action : actions_) {
    if (++queued >= safe_queue_depth || !action) before_blocking();
    if (action) {
      action();
    } else {
      // The launcher's user pays for this round trip to the host, so the sample does too.
      join();
      finish();
    }
  }
  join();
}

}  // namespace warpsmith::gpu
