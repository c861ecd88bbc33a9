#include "harness/emulator/observers/happens_before.hpp"

#include <algorithm>

namespace warpsmith::emulator {
namespace {

constexpr unsigned device_scope = 0;
constexpr unsigned block_scope = 1;

std::uint64_t key_of(std::uint64_t block, unsigned warp, unsigned scope) {
  return (block * warp_size + warp) * 2 + scope;
}

}  // namespace

void HappensBefore::begin_block(const Block& block) {
  block_ = static_cast<std::uint32_t>(publications_.block_numbers.size());
  publications_.block_numbers.push_back(block.number);
  acquired_ = {};
  gathered_stamps_ = {};
  published_ = fenced_;
  has_new_fence_ = false;
  stamp_ = 0;
}

void HappensBefore::sync_lanes(const Warp& warp, Mask lanes) {
  const std::uint32_t time = ++clocks_[warp.index];
  if (lanes == warp.alive) {
    known_[warp.index].times[warp.index] = time;
    return;
  }
  known_by_lane_.resize(warp.block->warps.size());
  PerLane<Knowledge>& by_lane = known_by_lane_[warp.index];
  Knowledge joint;
  for (const unsigned lane : Lanes(lanes)) joint.join(by_lane[lane]);
  for (const unsigned lane : Lanes(lanes)) joint.times[lane] = time;
  for (const unsigned lane : Lanes(lanes)) by_lane[lane] = joint;
}

void HappensBefore::arrive(const Warp& warp, unsigned barrier) {
  gathered_[barrier].join(known_[warp.index]);
  gathered_[barrier].times[warp.index] = ++clocks_[warp.index];
  gathered_stamps_[barrier] = std::max(gathered_stamps_[barrier], acquired_[warp.index]);
}

void HappensBefore::pass_barrier(const Block& block, unsigned barrier, Mask waiting_warps) {
  // A barrier counts a warp that has exited as one that has arrived.
  for (const unsigned exited : Lanes(~block.live_warps & all_lanes >> (warp_size - block.warps.size()))) {
    arrive(block.warps[exited], barrier);
  }
  for (const unsigned warp : Lanes(waiting_warps)) {
    known_[warp].join(gathered_[barrier]);
    acquire(block.warps[warp], gathered_stamps_[barrier]);
  }
  gathered_[barrier] = {};
  gathered_stamps_[barrier] = 0;
}

void HappensBefore::fence(const Warp& warp, bool is_block_scoped) {
  ++clocks_[warp.index];
  for (unsigned scope = is_block_scoped ? block_scope : device_scope; scope <= block_scope; ++scope) {
    fenced_[scope].join(known_[warp.index]);
    fenced_[scope].times[warp.index] = clocks_[warp.index];
  }
  has_new_fence_ = true;
}

std::uint32_t HappensBefore::publish(const Warp& warp) {
  if (has_new_fence_) {
    has_new_fence_ = false;
    stamp_ = ++publications_.last_stamp;
    for (const unsigned scope : {device_scope, block_scope}) {
      for (unsigned index = 0; index < warp.block->warps.size(); ++index) {
        const std::uint32_t before = fenced_[scope].times[index];
        if (before > published_[scope].times[index])
          publications_.by_warp[key_of(block_, index, scope)].push_back({before, stamp_});
      }
    }
    published_ = fenced_;
  }
  return std::max(stamp_, acquired_[warp.index]);
}

bool HappensBefore::is_acquired(const Moment& earlier, unsigned warp) const {
  const auto found = publications_.by_warp.find(
      key_of(earlier.block, earlier.warp, earlier.block == block_ ? block_scope : device_scope));
  if (found == publications_.by_warp.end()) return false;
  const auto first = std::ranges::upper_bound(found->second, earlier.time, {}, &Publications::Entry::before);
  return first != found->second.end() && first->stamp <= acquired_[warp];
}

Mask HappensBefore::unordered_lanes(const Moment& earlier, unsigned warp, unsigned lane) const {
  if (earlier.block != block_ || earlier.warp != warp) return earlier.lanes;
  Mask unordered = earlier.lanes & ~(Mask{1} << lane);
  for (const unsigned other : Lanes(known_by_lane_.empty() ? 0 : unordered)) {
    if (earlier.time < known_by_lane_[warp][lane].times[other]) unordered &= ~(Mask{1} << other);
  }
  return unordered;
}

}  // namespace warpsmith::emulator
