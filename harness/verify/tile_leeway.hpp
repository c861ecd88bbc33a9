#pragma once

#include <map>
#include <optional>
#include <string>

#include "harness/verify/subject.hpp"

namespace warpsmith {

/// A sound kernel computes whole tiles, so where an axis is shorter than its tile it may do hundreds of times the work
/// of a plain baseline. This raises its limit of instructions at such a shape, but only if all of these hold:
/// - rounding the axes up to tiles could explain that much work;
/// - a sample of its blocks ends, there or at a smaller shape, and so predicts the work. An endless loop does not;
/// - it keeps to the usual limit at the workloads. Wasteful code does not.
class TileLeeway {
 public:
  explicit TileLeeway(const Subject& subject) : subject_(subject), budget_(subject.bench.budget) {}

  /// As Budget::instruction_limit, and never less.
  [[nodiscard]] std::uint64_t instruction_limit(const Axes& axes);

 private:
  [[nodiscard]] std::uint64_t find_limit(const Axes& axes);
  [[nodiscard]] double sampled_work(const Axes& axes, std::uint64_t limit, std::uint64_t most_run);
  [[nodiscard]] double predicted_work(const Axes& axes);
  [[nodiscard]] bool keeps_to_limit_at_workloads();

  const Subject& subject_;
  Budget& budget_;
  std::optional<CostSampler> sampler_;
  std::optional<bool> keeps_to_limit_;
  std::map<std::string, std::uint64_t> limits_;  ///< By shape.
};

}  // namespace warpsmith
