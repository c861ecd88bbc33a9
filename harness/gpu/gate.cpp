#include "harness/gpu/gate.hpp"

#include "harness/base/pause.hpp"

namespace warpsmith::gpu {
namespace {

// Under a debugger or a profiler a launch may block until its kernel has run, which behind the gate is never. That is
// a jam, and a watchdog then opens the gate. One may be the scheduler's doing; after two we stop closing the gate.
constexpr std::chrono::milliseconds jam_after{500};
constexpr int most_jams = 2;

}  // namespace

Gate::Gate(Card& card) : card_(card) {
  const Card::Turn turn(card);
  word_ = card.make_pinned(sizeof(std::uint32_t));
  admit(0);
  card.check(card.driver().cuMemHostGetDevicePointer(&word_on_card_, word_.get(), 0), "mapping host memory");
}

void Gate::admit(std::uint32_t ticket) { std::atomic_ref(*static_cast<std::uint32_t*>(word_.get())).store(ticket); }

void Gate::close(std::uint32_t ticket) {
  if (jams_ < most_jams && card_.driver().cuStreamWaitValue32(card_.stream(), word_on_card_, ticket,
                                                              CU_STREAM_WAIT_VALUE_GEQ) == CUDA_SUCCESS) {
    return;
  }
  card_.warn(
      "work cannot be queued ahead on this GPU, so short times include the host's launch latency; run without a "
      "debugger or profiler attached");
}

Gate::Hold::Hold(Gate& gate)
    : gate_(gate), ticket_(++gate.tickets_), watchdog_([this](const std::stop_token& stop) {
        if (!pause(jam_after, stop)) return;
        ++gate_.jams_;
        gate_.admit(ticket_);
      }) {
  gate.close(ticket_);
}

void Gate::Hold::open() {
  watchdog_.request_stop();
  gate_.admit(ticket_);
}

}  // namespace warpsmith::gpu
