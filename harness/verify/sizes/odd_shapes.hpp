#pragma once

#include <vector>

#include "harness/verify/sizes/dry_runs.hpp"

namespace warpsmith {

/// Walks through thousands of small shapes with no kernel running, and returns one for each rare way in which a
/// launcher breaks with both neighbours: another kernel, or a grid, a block or an argument that is not between theirs.
/// For a file that `hashes`, it walks through several times as many.
[[nodiscard]] std::vector<Axes> odd_shapes(const Task& task, DryRuns& dry, std::uint64_t seed, bool hashes);

}  // namespace warpsmith
