#include "harness/emulator/run/async_state.hpp"

#include "harness/emulator/emulator.hpp"

namespace warpsmith::emulator {

void AsyncState::reset(const Grid& grid) {
  has_slept = false;
  if (grid.kernel.has_signals) {
    mbarriers.clear();
    waiters = {};
    cluster_arrivals = {};
    cluster_phase = 0;
  }
  for (std::vector<CopyQueue>* queues : {&copies, &bulk_stores}) {
    queues->resize(grid.kernel.has_copies ? grid.shape.block.count() : 0);
    for (CopyQueue& queue : *queues) queue.clear();
  }
}

void send(const Warp& warp, CopyQueue& queue, const Piece& piece) {
  // The race checker finds a missing wait by itself. It must see a copy's bytes in memory from the start, to tell that
  // a second copy of the same bytes is harmless.
  if (warp.block->grid.settings.check_races) return piece.land();
  queue.add(piece);
}

void show(const Warp& warp, const Stretch& stretch) {
  for (Observer* observer : warp.block->observers) observer->transfer(warp, stretch);
}

void note_wait(Warp& warp, const Instruction& instruction, Mask lanes, bool is_done, const Mbarrier* mbarrier) {
  Waiters& waiters = warp.block->async->waiters[warp.index];
  if (is_done) {
    waiters.lanes &= ~lanes;
  } else {
    waiters = {waiters.lanes | lanes, &instruction, mbarrier};
    warp.spin.suspicion = SpinDetector::patience;
  }
}

}  // namespace warpsmith::emulator
