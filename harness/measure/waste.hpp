#pragma once

#include <map>

#include "harness/evaluation.hpp"

namespace warpsmith {

/// The kinds of Hotspot.
enum class Waste {
  uncoalesced,
  bank_conflicts,
  divergence,
  spills,
  local_memory,
  fp64,
  atomic_contention,
  shared_atomics,
  narrow_accesses,
  little_reuse,
  barriers,
  low_occupancy,
  small_grid,
  launch_overhead,
  transfers,
};

/// With its kind's remedy, and `detail` after its kind's title as the message.
[[nodiscard]] Hotspot hotspot_of(Waste waste, const std::string& detail);

[[nodiscard]] bool is_of_kind(const Hotspot& spot, Waste waste);

/// Whether mending it would show in the time. Otherwise something else hides it for now.
[[nodiscard]] inline bool is_worth_mending(const Hotspot& spot) { return spot.gain >= 1.03; }

/// Names the heaviest lines, the heaviest first.
void place_on_lines(Hotspot& spot, const std::map<int, double>& weights);

/// Keeps each gain at or below `most_gain`, and puts the largest first.
void rank_hotspots(std::vector<Hotspot>& hotspots, double most_gain);

/// Adds to the value of that name, which starts from 0.
void add_to(NamedValues& totals, const std::string& name, double value);

}  // namespace warpsmith
