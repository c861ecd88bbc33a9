#include "harness/emulator/observers/copy_waits.hpp"

#include <utility>

namespace warpsmith::emulator {
namespace {

constexpr std::size_t most_open_groups = 64;

bool is_own_mbarrier(const Warp& warp, const Signal& signal) {
  return signal.offset != Signal::cluster_barrier && (signal.owner == nullptr || signal.owner == warp.block);
}

}  // namespace

void CopyWaitCounter::begin_block() {
  for (Progress& warp : warps_) {
    warp.stages = 0;
    warp.has_waited = false;
    warp.open = nullptr;
    if (!warp.groups.empty()) warp.groups.clear();
  }
  phases_.clear();
  depths_.clear();
}

void CopyWaitCounter::count_wait(const Warp& warp, const Batch& batch) {
  Progress& own = warps_[warp.index];
  // Waits with no work between them, such as for two operands' tiles, are one.
  if (std::exchange(own.has_waited, true)) return;
  std::uint32_t& depth = depths_[batch.line];
  depth = std::max(depth, own.stages - batch.stages);
  ++batch.line->copy_waits;
  batch.line->copy_stages_ahead += depth;
}

void CopyWaitCounter::commit(const Warp& warp) {
  Progress& own = warps_[warp.index];
  if (own.groups.size() == most_open_groups) own.groups.pop_front();
  own.groups.push_back({std::exchange(own.open, nullptr), own.stages});
}

void CopyWaitCounter::wait_for_groups(const Warp& warp, std::uint32_t newest) {
  std::deque<Batch>& groups = warps_[warp.index].groups;
  Batch youngest;
  for (; groups.size() > newest; groups.pop_front()) {
    if (groups.front().line != nullptr) youngest = groups.front();
  }
  if (youngest.line != nullptr) count_wait(warp, youngest);
}

void CopyWaitCounter::begin_copy(const Warp& warp, const Signal& signal, Counters* line) {
  if (line == nullptr) line = warps_[warp.index].open;
  if (line == nullptr || !is_own_mbarrier(warp, signal)) return;
  Phase& phase = phases_[signal.offset] = {signal.phase, line};
  std::ranges::transform(warps_, phase.stages.begin(), &Progress::stages);
}

void CopyWaitCounter::await(const Warp& warp, const Signal& signal) {
  const auto found = phases_.find(signal.offset);
  if (found == phases_.end() || !is_own_mbarrier(warp, signal)) return;
  Phase& phase = found->second;
  if (phase.number != signal.phase || has_lane(phase.waited, warp.index)) return;
  phase.waited |= Mask{1} << warp.index;
  count_wait(warp, {phase.line, phase.stages[warp.index]});
}

}  // namespace warpsmith::emulator
