#include "harness/emulator/run/cluster_runner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/emulator/run/findings.hpp"

namespace warpsmith::emulator {
namespace {

// A wait may count its tries or read the clock, so that its state never repeats.
constexpr std::uint32_t rounds_before_deadlock = 4096;
constexpr std::uint32_t rounds_that_explain_a_timeout = 16;
constexpr std::uint64_t instructions_to_look = 1 << 16;

std::string cluster_shortfall(const Block& waiting) {
  for (const Block* block : waiting.cluster) {
    for (const Warp& warp : block->warps) {
      const Mask missing = warp.alive & ~block->async->cluster_arrivals[warp.index].open;
      if (missing == 0) continue;
      return fmt::format("thread {} of block {} never arrives",
                         coordinates(thread_of(warp, first_lane(missing)), block->grid.shape.block),
                         coordinates(block->number, block->grid.shape.grid));
    }
  }
  return "its threads never look at it again";
}

}  // namespace

ClusterRunner::ClusterRunner(std::vector<BlockRunner*> runners) : runners_(std::move(runners)) {
  for (BlockRunner* runner : runners_) blocks_.push_back(&runner->block());
  for (unsigned rank = 0; rank < blocks_.size(); ++rank) {
    blocks_[rank]->cluster = blocks_;
    blocks_[rank]->rank = rank;
  }
}

void ClusterRunner::start(Dim3 place) {
  for (BlockRunner* runner : runners_) runner->start(place);
  for (const Block* block : blocks_) {
    for (Observer* observer : block->observers) observer->begin_block(*block);
  }
  idle_rounds_ = 0;
}

ClusterRunner::State ClusterRunner::give_turns(std::uint64_t instructions) {
  State state = State::finished;
  for (BlockRunner* runner : runners_) state = std::max(state, runner->run(instructions));
  return state;
}

ClusterRunner::State ClusterRunner::run(std::uint64_t instructions) {
  const std::uint64_t before = changes();
  const State state = give_turns(instructions);
  if (state == State::finished) {
    for (BlockRunner* runner : runners_) runner->finish();
    return state;
  }
  const bool is_idle =
      state == State::spinning && changes() == before && std::ranges::all_of(runners_, &BlockRunner::only_waits);
  idle_rounds_ = is_idle ? idle_rounds_ + 1 : 0;
  if (idle_rounds_ >= rounds_before_deadlock) blame_barrier();
  return state;
}

void ClusterRunner::pause_after_polls(std::uint32_t polls) {
  for (Block* block : blocks_) block->polls_before_pause = polls;
}

std::uint64_t ClusterRunner::instructions() const {
  std::uint64_t sum = 0;
  for (const Block* block : blocks_) sum += block->instructions;
  return sum;
}

std::uint64_t ClusterRunner::changes() const {
  std::uint64_t sum = 0;
  for (const Block* block : blocks_) sum += block->changes;
  return sum;
}

bool ClusterRunner::has_polled_global() const { return std::ranges::any_of(blocks_, &Block::polled_global); }

std::uint64_t ClusterRunner::fingerprint() const {
  std::uint64_t hash = 0;
  for (const BlockRunner* runner : runners_) hash = std::rotl(hash, 11) ^ runner->fingerprint();
  return hash;
}

bool ClusterRunner::only_sleeps() {
  for (Block* block : blocks_) {
    block->async->has_slept = false;
    for (Warp& warp : block->warps) warp.spin = {};
  }
  std::ignore = give_turns(instructions_to_look);
  bool has_slept = false;
  for (const Block* block : blocks_) {
    has_slept |= block->async->has_slept;
    for (const Warp& warp : block->warps) {
      if (warp.spin.last_seen != SpinDetector{}.last_seen) return false;
    }
  }
  return has_slept;
}

void ClusterRunner::blame_barrier() const {
  const auto progress = [](const Waiters& waiters) {
    return waiters.mbarrier != nullptr ? waiters.mbarrier->progress() : -1;
  };
  const Warp* blamed = nullptr;
  Waiters theirs;
  for (const Block* block : blocks_) {
    for (const Warp& warp : block->warps) {
      const Waiters& waiters = block->async->waiters[warp.index];
      if ((waiters.lanes & warp.alive) == 0 || (blamed != nullptr && progress(waiters) <= progress(theirs))) continue;
      blamed = &warp;
      theirs = waiters;
    }
  }
  if (blamed == nullptr) return;
  const Mbarrier* mbarrier = theirs.mbarrier;
  fail(*blamed, *theirs.instruction, first_lane(theirs.lanes), Verdict::sync_error,
       mbarrier != nullptr ? fmt::format("deadlocks waiting for {}: {}", mbarrier->name(), mbarrier->shortfall())
                           : "deadlocks at the cluster's barrier: " + cluster_shortfall(*blamed->block));
}

void ClusterRunner::fail_here(Verdict verdict, const std::string& what) {
  if (verdict == Verdict::timeout && idle_rounds_ >= rounds_that_explain_a_timeout) blame_barrier();
  const auto running = std::ranges::find_if(runners_, [](auto* runner) { return runner->block().live_warps != 0; });
  (*running)->fail_here(verdict, what);
}

}  // namespace warpsmith::emulator
