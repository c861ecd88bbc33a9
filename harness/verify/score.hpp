#pragma once

#include <span>
#include <vector>

#include "harness/base/launch_shape.hpp"
#include "harness/task/task.hpp"

namespace warpsmith {

/// How far one output is from the truth. docs/verdict.md gives the rule and its reasons.
struct Score {
  double error = 0;  ///< The largest; infinite for a wrong integer, or a NaN or infinity that should not be.
  std::size_t worst = 0;
  std::size_t over_limit = 0;  ///< Elements.
  std::size_t first_over = 0;
};

struct Truth {
  DType dtype;  ///< Of `values`.
  std::span<const std::byte> values;
  std::span<const float> slack;  ///< Added to each element's scale; may be empty.
  std::size_t row_length;
  double unit_roundoff;
  int ulps;  ///< Of the output's type, which count as no error.
};

[[nodiscard]] Score score(DType dtype, std::span<const std::byte> got, const Truth& truth, double limit);

/// The elements that share a scale: the last axis, unless the tensor holds one value for each row of its inputs.
[[nodiscard]] std::size_t row_length(const Task& task, const Tensor& output, const Axes& axes);

/// The error that honest arithmetic stays under, when at most `terms` are summed.
[[nodiscard]] double error_floor(double terms);

}  // namespace warpsmith
