#pragma once

#include "harness/measure/counted_launch.hpp"

namespace warpsmith {

/// How a launch's blocks sit on a device.
struct Residence {
  Residence(const DeviceSpec& device, const CountedLaunch& launch);

  double blocks;       ///< Of the grid.
  double scale;        ///< From what was counted to the whole grid.
  double busy_blocks;  ///< As many as would do all the work, if each did as much as the heaviest.
  double warps;        ///< Of a block.
  double room;         ///< The blocks that fit on an SM.
  double per_sm;       ///< The busy blocks that share an SM at one time.
  double l1_bytes;     ///< What their shared memory leaves.
};

/// The chance that a cache has lost a line, when this much has gone through it since. Sets fill unevenly, so it rises
/// over a range and not at once.
[[nodiscard]] double miss_chance(double bytes_between, double capacity_bytes);

}  // namespace warpsmith
