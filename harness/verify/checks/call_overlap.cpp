#include "harness/verify/checks/call_overlap.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/emulator/observers/kernel_touches.hpp"
#include "harness/emulator/run/warp.hpp"
#include "harness/launch/footprint.hpp"
#include "harness/launch/stand_in/protocol.hpp"
#include "harness/launch/stream_order.hpp"

namespace warpsmith {
namespace {

/// The reading that orders the most: the caller works in the default stream.
StreamOrder::Kind kind_of_stream(std::uint32_t stream) {
  using enum StreamOrder::Kind;
  return stream == 0 ? legacy : (stream & protocol::non_blocking) != 0 ? non_blocking : blocking;
}

bool store_the_same(const Operation& one, const Operation& other) {
  if (one.index() != other.index()) return false;
  if (const auto* fill = std::get_if<Fill>(&one)) {
    const Fill& twin = std::get<Fill>(other);
    return fill->to.address == twin.to.address && fill->to.bytes == twin.to.bytes && fill->value == twin.value;
  }
  const auto* upload = std::get_if<Upload>(&one);
  return upload != nullptr && upload->to == std::get<Upload>(other).to && upload->data == std::get<Upload>(other).data;
}

}  // namespace

void CallOverlap::next_call(std::vector<Extent> tensors) {
  tensors_ = std::move(tensors);
  before_ = std::exchange(now_, {});
}

void CallOverlap::begin_step(const Step& step) {
  using enum emulator::Touch::Kind;
  has_free_stream_ |= kind_of_stream(step.stream) == StreamOrder::Kind::non_blocking;
  if (!has_free_stream_) return;
  now_.push_back({step});
  if (!is_work(step.operation)) return;
  // Storing what the last call stored harms no reader of that, and only a writer can undo it.
  const bool repeats = std::ranges::any_of(
      before_, [&](const Work& work) { return store_the_same(work.step.operation, step.operation); });
  for (const auto& [first_row, is_written, rows, pitch] : footprints_of(step.operation)) {
    for (std::size_t row = 0; row < rows; ++row) {
      note({{first_row.address + row * pitch, first_row.bytes}, is_written && !repeats ? write : read, step.line});
    }
  }
}

void CallOverlap::release(Address address) noexcept {
  const auto is_gone = [&](const Use& use) {
    return emulator::slot_of(use.range.address) == emulator::slot_of(address);
  };
  for (std::vector<Work>* call : {&before_, &now_}) {
    for (Work& work : *call) std::erase_if(work.uses, is_gone);
  }
}

std::unique_ptr<emulator::Observer> CallOverlap::make_observer() {
  return std::make_unique<emulator::KernelTouches>([this](const emulator::KernelTouches::Piece& piece) {
    note({piece.range, piece.kind, source_line(piece.warp, piece.instruction)});
  });
}

void CallOverlap::note(const Use& use) {
  const auto holds = [&](const Extent& tensor) { return use.range.address - tensor.address < tensor.bytes; };
  if (!now_.empty() && std::ranges::none_of(tensors_, holds)) now_.back().uses.push_back(use);
}

std::optional<Finding> CallOverlap::race() const {
  using emulator::Touch;
  StreamOrder order;
  std::vector<StreamOrder::Moment> moments;
  emulator::TouchMap touches;
  std::optional<Finding> found;
  for (std::uint32_t i = 0; i < before_.size() + now_.size() && !found; ++i) {
    const bool is_later = i >= before_.size();
    const Work& work = is_later ? now_[i - before_.size()] : before_[i];
    moments.push_back(order.add(work.step, kind_of_stream(work.step.stream)));
    for (const Use& use : work.uses) {
      const Touch touch{i, use.kind, use.line};
      const auto check = [&](Address /*first*/, const Touch& earlier) {
        if (found || !is_later || earlier.step >= before_.size() || !conflicts(earlier.kind, touch.kind)) return;
        if (order.precedes(moments[earlier.step], moments[i])) return;
        found = Finding{
            Verdict::race,
            fmt::format("{} races on the launcher's own memory with {} in the call before, which {}, since "
                        "its stream is non-blocking; record an event in the caller's stream first, and "
                        "make this one wait for it",
                        describe(work.step.operation), describe(before_[earlier.step].step.operation), deed(earlier)),
            use.line};
      };
      touches.add(use.range, touch, std::cref(check), [&](const Touch& earlier) { return earlier == touch; });
    }
  }
  return found;
}

}  // namespace warpsmith
