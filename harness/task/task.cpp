#include "harness/task/task.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

double value_of(const Range::End& end, const Axes& axes) {
  const auto* expression = std::get_if<Expression>(&end);
  return expression != nullptr ? static_cast<double>(expression->value(axes)) : std::get<double>(end);
}

std::string text_of(const Range::End& end) {
  const auto* expression = std::get_if<Expression>(&end);
  return expression != nullptr ? expression->text : fmt::format("{}", std::get<double>(end));
}

std::string text_of(const Range& range) {
  const std::string low = text_of(range.low);
  const std::string high = text_of(range.high);
  return low == high ? "always " + low : fmt::format("from {} to {}", low, high);
}

std::string text_of(const Axis& axis) {
  if (axis.min == axis.max) return fmt::format("always {}", axis.min);
  if (!axis.values.empty()) return fmt::format("one of {}", fmt::join(axis.values, ", "));
  const std::string kind = axis.multiple_of > 1 ? fmt::format("multiple of {}", axis.multiple_of) : "value";
  return fmt::format("any {} from {} to {}", kind, axis.min, axis.max);
}

std::string text_of(const Tensor& tensor) {
  constexpr std::array roles{"input", "output, starts as garbage", "input and output", "scratch, starts as garbage"};
  std::vector<std::string> extents;
  extents.reserve(tensor.shape.size());
  for (const Expression& extent : tensor.shape) extents.push_back(extent.text);
  std::string text = fmt::format("{}[{}], {}", info(tensor.dtype).cpp_type, join(extents, ", "),
                                 roles.at(static_cast<std::size_t>(tensor.role)));
  if (tensor.range) {
    text += ", values " + text_of(*tensor.range);
  } else if (tensor.is_input()) {
    text += info(tensor.dtype).is_float() ? ", finite values of any sign and scale" : ", any values";
  }
  if (!tensor.non_finite.empty()) text += fmt::format(", and also {}", fmt::join(tensor.non_finite, ", "));
  return text + (tensor.ties == Ties::lowest ? "; of equal values, the lowest index comes first" : "");
}

/// What the task permits beyond the usual rules.
std::string permissions_of(const Task& task) {
  std::string text;
  if (task.precision) text += fmt::format("Operands may be rounded to {}.\n", name_of(*task.precision));
  if (task.accumulator) text += fmt::format("Sums may be kept in {}.\n", name_of(*task.accumulator));
  for (const Verdict verdict : task.allowed) {
    text += fmt::format("A `{}` is accepted only where the baseline has it too.\n", name_of(verdict));
  }
  return text;
}

}  // namespace

std::int64_t Axis::at_most(std::int64_t wanted) const {
  const std::int64_t inside = std::clamp(wanted, min, max);
  if (values.empty()) return inside - inside % multiple_of;
  return *(std::ranges::upper_bound(values, inside) - 1);
}

std::pair<double, double> Range::ends(const Axes& axes) const { return {value_of(low, axes), value_of(high, axes)}; }

std::vector<std::int64_t> Tensor::extents(const Axes& axes) const {
  std::vector<std::int64_t> result;
  for (const Expression& extent : shape) {
    result.push_back(extent.value(axes));
    if (result.back() < 0) {
      throw InputError(
          fmt::format("the extent \"{}\" of `{}` is {} at {}; narrow the axes so that it is never negative",
                      extent.text, name, result.back(), describe(axes)));
    }
  }
  return result;
}

std::size_t Tensor::elements(const Axes& axes) const {
  std::size_t count = 1;
  for (const std::int64_t extent : extents(axes)) {
    // Saturates, so that a size check sees a huge tensor rather than a wrapped one.
    if (__builtin_mul_overflow(count, extent, &count)) count = SIZE_MAX;
  }
  return count;
}

double Task::footprint(const Axes& shape) const {
  double total = 0;
  for (const Tensor& tensor : tensors) {
    total += static_cast<double>(tensor.elements(shape)) * static_cast<double>(info(tensor.dtype).bytes);
  }
  return total;
}

std::string describe(const Task& task) {
  std::string text = task.description.empty() ? "" : task.description + "\n";
  text += "Called as: " + task.call + "\n";
  for (const Axis& axis : task.axes) text += fmt::format("  {}: int, {}\n", axis.name, text_of(axis));
  for (const Tensor& tensor : task.tensors) text += fmt::format("  {}: {}\n", tensor.name, text_of(tensor));
  for (const Scalar& scalar : task.scalars) {
    text += fmt::format("  {}: {}, {}\n", scalar.name, info(scalar.dtype).cpp_type, text_of(scalar.range));
  }
  text += permissions_of(task) + "To be fast at:\n";
  for (const Workload& workload : task.workloads) {
    text += "  " + describe(workload.axes) + (workload.weight == 1 ? "" : fmt::format(" (weight {})", workload.weight));
    text += "\n";
  }
  return text;
}

}  // namespace warpsmith
