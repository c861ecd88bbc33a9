#pragma once

#include <compare>

namespace warpsmith {
struct Evaluation;
}

namespace warpsmith::agents {

/// How a file uses the hardware, in coarse steps. Files of one niche are mostly one design.
struct Niche {
  int tensor_cores = 0;  ///< 1 by warps, 2 by warpgroups.
  bool copies_asynchronously = false;
  bool has_wide_accesses = false;
  bool has_several_kernels = false;
  int shared_memory = 0;  ///< None, a little, or tiles.
  int registers = 0;      ///< Few enough for full occupancy, more, or a register tile's worth.

  auto operator<=>(const Niche&) const = default;
};

/// From the profile of the first workload.
[[nodiscard]] Niche niche_of(const Evaluation& evaluation);

}  // namespace warpsmith::agents
