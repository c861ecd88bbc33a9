#include "harness/gpu/timer.hpp"

namespace warpsmith::gpu {
namespace {

class EventTimer : public Timer {
 public:
  EventTimer(Card& card, Gate& gate)
      : card_(card), gate_(gate), start_(card.make_event(CU_EVENT_DEFAULT)), end_(card.make_event(CU_EVENT_DEFAULT)) {}

  [[nodiscard]] std::string name() const override { return "events"; }

  [[nodiscard]] double time_us(Replay& replay) override {
    Gate::Hold hold(gate_);
    record(start_.get());
    replay.enqueue([&] { hold.open(); });
    record(end_.get());
    hold.open();
    replay.finish();
    float milliseconds = 0;
    card_.check(card_.driver().cuEventElapsedTime(&milliseconds, start_.get(), end_.get()), "reading a time");
    return 1e3 * milliseconds;
  }

 private:
  void record(CUevent event) { card_.check(card_.driver().cuEventRecord(event, card_.stream()), "recording an event"); }

  Card& card_;
  Gate& gate_;
  Owned<CUevent> start_;
  Owned<CUevent> end_;
};

}  // namespace

std::unique_ptr<Timer> make_event_timer(Card& card, Gate& gate) { return std::make_unique<EventTimer>(card, gate); }

}  // namespace warpsmith::gpu
