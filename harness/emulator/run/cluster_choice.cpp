#include "harness/emulator/run/cluster_choice.hpp"

#include <algorithm>
#include <set>

#include "harness/emulator/run/warp.hpp"

namespace warpsmith::emulator {
namespace {

Dim3 divided(Dim3 blocks, Dim3 cluster) { return {blocks.x / cluster.x, blocks.y / cluster.y, blocks.z / cluster.z}; }

}  // namespace

ClusterChoice::ClusterChoice(const LaunchShape& shape, const Settings& settings)
    : extent_(divided(shape.grid, shape.cluster)) {
  if (!settings.choose_blocks) {
    const std::uint64_t blocks = std::min(shape.grid.count(), settings.max_blocks);
    size_ = (blocks + shape.cluster.count() - 1) / shape.cluster.count();
    return;
  }
  std::set<std::uint64_t> seen;
  for (const std::uint64_t block : settings.choose_blocks(shape)) {
    const Dim3 place = divided(place_of(block, shape.grid), shape.cluster);
    if (seen.insert(number_of(place, extent_)).second) named_.push_back(place);
  }
  size_ = named_.size();
}

Dim3 ClusterChoice::operator[](std::uint64_t index) const {
  if (!named_.empty()) return named_[index];
  if (!is_sample() || index == 0) return place_of(index, extent_);
  return place_of(static_cast<std::uint64_t>(static_cast<__uint128_t>(index) * (extent_.count() - 1) / (size_ - 1)),
                  extent_);
}

}  // namespace warpsmith::emulator
