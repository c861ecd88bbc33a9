#pragma once

#include <array>
#include <span>

#include "src/score/record.hpp"

namespace warpsmith::score {

/// In a geometric mean a failure counts as this ratio, and no correct file as less, so that failing never pays.
inline constexpr double least_ratio = 0.1;

/// KernelBench's.
inline constexpr std::array fast_p_thresholds{0.0, 0.5, 0.8, 1.0, 1.5, 2.0};

/// Each figure is over all of its tasks, failures included, and means nothing if there are none.
struct Totals {
  std::string category;
  int tasks = 0;
  int correct = 0;
  double geomean_speedup = 0;
  double sol_score = 0;
  std::array<double, fast_p_thresholds.size()> fast_p{};  ///< The share that is correct, with a speed-up above p.
  int tasks_with_rivals = 0;
  double over_rivals = 0;  ///< The geometric mean over those.
};

[[nodiscard]] Totals totals_of(std::span<const TaskScore> tasks);

/// In the order of their names.
[[nodiscard]] std::vector<Totals> totals_by_category(std::span<const TaskScore> tasks);

}  // namespace warpsmith::score
