#include "harness/launch/conduct_watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "harness/launch/footprint.hpp"
#include "harness/launch/stand_in/protocol.hpp"

namespace warpsmith {
namespace {

constexpr const char* how_to_join =
    "record an event there and make the caller's stream wait for it (cudaStreamWaitEvent), or synchronise";
constexpr const char* how_to_fork = "record an event in the caller's stream first, and make this one wait for it";

const char* stream_name(std::uint32_t stream) {
  return stream == protocol::legacy_stream ? "the default stream" : "a stream of the launcher's own";
}

}  // namespace

ConductWatch::Reading::Reading(bool strict)
    : is_strict(strict),
      callers_work{Fill{}, strict ? protocol::callers_stream : protocol::legacy_stream},
      before_call(add(callers_work)) {}

StreamOrder::Moment ConductWatch::Reading::add(const Step& step) {
  using Kind = StreamOrder::Kind;
  if (step.stream == protocol::legacy_stream) return order.add(step, Kind::legacy);
  const bool is_apart =
      (step.stream & protocol::non_blocking) != 0 || (is_strict && step.stream == protocol::callers_stream);
  return order.add(step, is_apart ? Kind::non_blocking : Kind::blocking);
}

void ConductWatch::Reading::note(const Step& step, bool touches_tensors) {
  const StreamOrder::Moment moment = add(step);
  // Launchers commonly set up their own tables and counters in the default stream, whatever stream they are given.
  if (!is_work(step.operation) || (is_strict && !touches_tensors)) return;
  const Work& work = last_work[step.stream] = {
      moment, fmt::format("{} in {}", describe(step.operation), stream_name(step.stream)), step.line};
  if (touches_tensors && !premature && !order.precedes(before_call, moment)) premature = work;
}

std::optional<ConductWatch::Work> ConductWatch::Reading::unjoined() {
  const StreamOrder::Moment after_call = add(callers_work);
  for (const auto& [stream, work] : last_work) {
    if (!order.precedes(work.moment, after_call)) return work;
  }
  return std::nullopt;
}

ConductWatch::ConductWatch(std::vector<Extent> tensors) : tensors_(std::move(tensors)) {}

void ConductWatch::add(const Step& step) {
  const auto* upload = std::get_if<Upload>(&step.operation);
  has_stored_pointers_ = has_stored_pointers_ || (upload != nullptr && points_to_tensor(upload->data));
  const bool touches = touches_tensors(step.operation);
  lenient_.note(step, touches);
  strict_.note(step, touches);
}

StreamConduct ConductWatch::finish() {
  const auto finding = [](Verdict verdict, const Work& work, const std::string& fault) {
    return Finding{verdict, fmt::format("{} {}", work.description, fault), work.line};
  };
  StreamConduct conduct;
  if (const std::optional<Work> work = lenient_.unjoined()) {
    conduct.unjoined =
        finding(Verdict::rule_violation, *work,
                fmt::format("is left unjoined: it may still run when the caller reads the results; {}", how_to_join));
  }
  if (const std::optional<Work>& work = lenient_.premature) {
    conduct.premature = finding(
        Verdict::race, *work,
        fmt::format("races with the caller's earlier work on the tensors, since that stream is non-blocking; {}",
                    how_to_fork));
  }
  if (restaged_at_ && !conduct.premature) {
    conduct.premature = Finding{Verdict::race,
                                "the launcher changes pinned memory that an asynchronous copy from it may not have "
                                "read yet; wait for that copy first, or pass the value as a kernel's argument",
                                *restaged_at_};
  }
  if (const std::optional<Work> work = strict_.unjoined()) {
    conduct.astray = finding(
        Verdict::rule_violation, *work,
        fmt::format(
            "is left unjoined from the caller's `stream`, which the baseline keeps to; put it in `stream`, or {}",
            how_to_join));
  } else if (const std::optional<Work>& early = strict_.premature) {
    conduct.astray = finding(
        Verdict::race, *early,
        fmt::format(
            "races with the caller's earlier work in `stream`, which the baseline waits for; put it there, or {}",
            how_to_fork));
  }
  return conduct;
}

bool ConductWatch::is_in_tensor(Address address) const {
  return std::ranges::any_of(tensors_, [&](const Extent& tensor) { return address - tensor.address < tensor.bytes; });
}

bool ConductWatch::points_to_tensor(const Bytes& data) const {
  for (std::size_t at = 0; at + sizeof(Address) <= data.size(); at += sizeof(Address)) {
    Address address = 0;
    std::memcpy(&address, &data[at], sizeof address);
    if (is_in_tensor(address)) return true;
  }
  return false;
}

/// A kernel is judged by its arguments, so that a GPU gives the emulator's answer.
bool ConductWatch::touches_tensors(const Operation& operation) const {
  if (const auto* launch = std::get_if<Launch>(&operation)) {
    return has_stored_pointers_ ||
           std::ranges::any_of(launch->arguments, [&](const Bytes& argument) { return points_to_tensor(argument); });
  }
  return std::ranges::any_of(footprints_of(operation),
                             [&](const Footprint& touched) { return is_in_tensor(touched.first_row.address); });
}

}  // namespace warpsmith
