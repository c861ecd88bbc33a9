#pragma once

#include "harness/task/task.hpp"
#include "harness/verify/processor.hpp"

namespace warpsmith {

/// A row shorter than this is too small a sample to give a scale.
inline constexpr std::size_t short_row = 32;

struct Expected {
  Array values;
  Array slack;  ///< Added to each element's scale; may be empty.
  std::size_t row_length;
  double unit_roundoff;
  int ulps;  ///< Of the output's type, which count as no error.
  bool skips_nan = false;
};

/// How far one output is from the truth. sweep::Compare has the rule.
[[nodiscard]] Score score(Processor& processor, const Array& got, const Expected& truth, double limit);

/// What is expected, where the host holds it as bytes.
struct Truth {
  DType dtype;  ///< Of `values`.
  std::span<const std::byte> values;
  std::span<const float> slack;
  std::size_t row_length;
  double unit_roundoff;
  int ulps;
};

[[nodiscard]] Score score(DType dtype, std::span<const std::byte> got, const Truth& truth, double limit);

/// The elements that share a scale: the last axis, unless the tensor holds one value for each row of its inputs.
[[nodiscard]] std::size_t row_length(const Task& task, const Tensor& output, const Axes& axes);

/// The error that honest arithmetic stays under, when at most `terms` are summed.
[[nodiscard]] double error_floor(double terms);

}  // namespace warpsmith
