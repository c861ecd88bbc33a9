#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "harness/base/launch_shape.hpp"

namespace warpsmith::emulator {

inline constexpr std::uint32_t sector_bytes = 32;
inline constexpr std::uint32_t line_bytes = 128;

/// A bit for each of 64 neighbouring sectors.
struct SectorGroup {
  static constexpr std::uint32_t bytes = 64 * sector_bytes;

  Address start = 0;
  std::uint64_t loaded = 0;  ///< Before the block stored to them.
  std::uint64_t stored = 0;
};

/// The global memory that one block touched.
struct BlockFootprint {
  Dim3 place;
  double weight = 1;                ///< How many blocks it stands for.
  std::vector<SectorGroup> groups;  ///< Ascending.
};

/// An allocation that a recorded block touched.
struct TouchedAllocation {
  double bytes = 0;
  std::uint64_t serial = 0;  ///< As in Allocation.
};

/// The sectors that one source line loaded, by when their block had last touched them.
struct Reuse {
  /// Bin i is for 2^(i/2) other lines in between, so one run serves caches of every size.
  static constexpr std::size_t bins = 44;

  double sectors = 0;
  double first = 0;     ///< Never before.
  double uncached = 0;  ///< Of the others, those that bypass L1.
  std::array<double, bins> by_distance{};
};

/// A share, as two sums that can be added up over blocks.
struct Ratio {
  double part = 0;
  double whole = 0;

  [[nodiscard]] double value_or(double unknown) const { return whole > 0 ? part / whole : unknown; }
};

/// What the time model needs of a launch beyond its counters. Only ratios matter, so a few blocks give most of it.
struct LaunchDetail {
  std::vector<BlockFootprint> footprints;
  std::map<int, Reuse> reuse;                              ///< By source line.
  std::map<std::uint64_t, TouchedAllocation> allocations;  ///< By slot.
  std::map<Address, std::uint64_t> atomics;                ///< Operations by address; only if blocks were chosen.

  Ratio scattered_wavefronts;  ///< Of the lines that requests touch beyond the fewest, those that cost L1 a cycle.
  Ratio local_stores;          ///< Of local memory's wavefronts.
  Ratio constant_replays;      ///< Of constant memory's wavefronts, those after a request's first.
  Ratio longest_warp;          ///< Its instructions, over the mean of its block's warps.
  Ratio most_loads;            ///< Likewise for its waits for global loads.
  Ratio work_beside_loads;     ///< The instructions that no barrier parts from the waits for memory.
  Ratio mean_block;            ///< Warp instructions, over blocks.

  double heaviest_block = 0;        ///< In warp instructions.
  double code_slots = 0;            ///< The machine instructions that ran at all.
  bool blocks_communicate = false;  ///< What a block does may depend on what others have done.

  /// Takes in other blocks, each standing for `weight` of the launch's.
  void add(const LaunchDetail& other, double weight);
};

struct LaunchCounters;

/// The launch's own, or one in which nothing is known.
[[nodiscard]] const LaunchDetail& detail_of(const LaunchCounters& counted);

}  // namespace warpsmith::emulator
