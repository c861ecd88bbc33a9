#pragma once

#include "harness/emulator/launch_detail.hpp"

namespace warpsmith {

/// How much of one allocation a run of consecutive blocks loads, or stores. It is extrapolated from what a few blocks
/// touch and from how much of that their neighbours touch too, which is exact for streams, stencils and tiled products.
struct WorkingSet {
  std::uint64_t serial = 0;  ///< Of the allocation.
  bool is_stored = false;
  Dim3 grid;
  double per_block = 0;                   ///< In sectors, as are the rest.
  std::array<double, 3> growth{1, 1, 1};  ///< The share that is new in the next block along x, y and z.
  double whole = 0;                       ///< For all blocks.
  Address first = 0;                      ///< The ends of what the recorded blocks touched.
  Address last = 0;

  [[nodiscard]] double of_blocks(double count) const;

  /// As a table of weights is.
  [[nodiscard]] bool is_common_to_all() const { return whole < 1.25 * per_block; }
};

/// In the order in which L2 is taken to receive them: the smallest first, and of equal ones the oldest. It must not
/// follow from addresses, which depend on what the process did before.
[[nodiscard]] std::vector<WorkingSet> working_sets(const emulator::LaunchDetail& detail, Dim3 grid);

}  // namespace warpsmith
