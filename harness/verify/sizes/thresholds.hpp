#pragma once

#include <vector>

#include "harness/verify/sizes/dry_runs.hpp"

namespace warpsmith {

/// Shapes on both sides of each size at which the launcher changes kernel, number of launches or block shape, in that
/// order, and past each size at which its grid stops growing. None takes more than `memory_bytes`.
[[nodiscard]] std::vector<Axes> threshold_shapes(const Task& task, DryRuns& dry, double memory_bytes);

/// Halves the axes in turn, down to a few tiles, for as long as the launcher still launches this kernel.
[[nodiscard]] Axes smallest_shape_for(const Task& task, DryRuns& dry, Axes axes, const std::string& kernel);

}  // namespace warpsmith
