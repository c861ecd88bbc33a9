#include "harness/emulator/launch_detail.hpp"

#include <algorithm>

#include "harness/emulator/counters.hpp"

namespace warpsmith::emulator {

void LaunchDetail::add(const LaunchDetail& other, double weight) {
  for (const BlockFootprint& block : other.footprints) footprints.emplace_back(block).weight *= weight;
  for (const auto& [line, theirs] : other.reuse) {
    Reuse& ours = reuse[line];
    ours.sectors += weight * theirs.sectors;
    ours.first += weight * theirs.first;
    ours.uncached += weight * theirs.uncached;
    for (std::size_t bin = 0; bin < Reuse::bins; ++bin) ours.by_distance[bin] += weight * theirs.by_distance[bin];
  }
  allocations.insert(other.allocations.begin(), other.allocations.end());
  for (const auto ratio : {&LaunchDetail::scattered_wavefronts, &LaunchDetail::local_stores,
                           &LaunchDetail::constant_replays, &LaunchDetail::longest_warp, &LaunchDetail::most_loads,
                           &LaunchDetail::work_beside_loads, &LaunchDetail::mean_block}) {
    (this->*ratio).part += weight * (other.*ratio).part;
    (this->*ratio).whole += weight * (other.*ratio).whole;
  }
  heaviest_block = std::max(heaviest_block, other.heaviest_block);
  code_slots = std::max(code_slots, other.code_slots);
  blocks_communicate |= other.blocks_communicate;
}

const LaunchDetail& detail_of(const LaunchCounters& counted) {
  static const LaunchDetail unknown;
  return counted.detail ? *counted.detail : unknown;
}

}  // namespace warpsmith::emulator
