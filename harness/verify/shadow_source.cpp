#include "harness/verify/shadow_source.hpp"

#include <algorithm>

#include "harness/verify/error_rule.hpp"

namespace warpsmith {
namespace {

FloatFormat coarsest_tensor(const Task& task, bool with_inputs) {
  FloatFormat coarsest = FloatFormat::f64;
  bool has_floats = false;
  for (const Tensor& tensor : task.tensors) {
    const std::optional<FloatFormat> format = format_of(tensor.dtype);
    if (!format || (!with_inputs && !tensor.is_output())) continue;
    coarsest = std::max(coarsest, *format);
    has_floats = true;
  }
  return has_floats ? coarsest : FloatFormat::f32;
}

}  // namespace

bool is_deliberate(const Task& task, const Arithmetic& baseline, FloatFormat format) {
  const FloatFormat allowed =
      std::max({std::optional(coarsest_tensor(task, true)), task.precision, task.accumulator}).value();
  return roundoff(format) > roundoff(allowed) && !baseline.operated.contains(format) &&
         !baseline.multiplied.contains(format) && !baseline.summed.contains(format);
}

Task with_baselines_precision(const Task& task, const Arithmetic& baseline) {
  Task permissive = task;
  const auto permit = [](std::optional<FloatFormat>& permitted, FloatFormat format) {
    permitted = std::max(permitted, std::optional(format));
  };
  for (const Lowering& lowering : lowerings_of(task, baseline)) {
    if (lowering.is_sum) {
      permit(permissive.accumulator, lowering.format);
    } else if (!is_deliberate(task, baseline, lowering.format) && !baseline.splits) {
      permit(permissive.precision, lowering.format);
    }
  }
  // As when products of halves are rounded to halves, and then summed in fp32.
  for (const auto& [format, line] : baseline.operated) {
    if (format > coarsest_tensor(task, false)) permit(permissive.precision, format);
  }
  return permissive;
}

}  // namespace warpsmith
