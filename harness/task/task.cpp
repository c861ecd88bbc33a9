#include "harness/task/task.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/task/structure.hpp"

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
  const std::string low = axis.least ? axis.least->text : std::to_string(axis.min);
  const std::string high = axis.most ? axis.most->text : std::to_string(axis.max);
  if (low == high) return "always " + low;
  if (!axis.values.empty()) return fmt::format("one of {}", fmt::join(axis.values, ", "));
  const std::string kind = axis.multiple_of > 1 ? fmt::format("multiple of {}", axis.multiple_of) : "value";
  return fmt::format("any {} from {} to {}", kind, low, high);
}

std::string text_of(const std::vector<Expression>& list) {
  std::vector<std::string> texts;
  texts.reserve(list.size());
  for (const Expression& each : list) texts.push_back(each.text);
  return "[" + join(texts, ", ") + "]";
}

/// How it lies in memory, where that is not the usual way.
std::string placement_of(const Task& task, const Tensor& tensor) {
  std::string text;
  if (!tensor.strides.empty()) {
    text += fmt::format("; strides {}, and any padding is garbage that must not be written", text_of(tensor.strides));
  }
  if (tensor.storage) text += fmt::format("; {} elements may be addressed", tensor.storage->text);
  if (tensor.alignment < Tensor().alignment) text += fmt::format("; aligned to only {} bytes", tensor.alignment);
  if (tensor.alias) text += fmt::format("; may be the same pointer as {}", task.tensors[*tensor.alias].name);
  return text + (tensor.is_on_host ? "; a host pointer" : "");
}

std::string text_of(const Tensor& tensor) {
  constexpr std::array roles{"input", "output, starts as garbage", "input and output", "scratch, starts as garbage"};
  const bool is_kept = tensor.is_prepared && tensor.role == Role::scratch;
  std::string text = fmt::format(
      "{}{}, {}", info(tensor.dtype).cpp_type, text_of(tensor.shape),
      is_kept ? "holds what the preparation left in it, in any form" : roles.at(static_cast<std::size_t>(tensor.role)));
  const bool is_fixed = tensor.structure && tensor.structure->is_fixed();
  if (tensor.structure) text += ", " + tensor.structure->meaning;
  if (tensor.range && !is_fixed) {
    text += ", values " + text_of(*tensor.range);
  } else if (tensor.is_input() && !is_fixed) {
    text += info(tensor.dtype).is_float() ? ", finite values of any sign and scale" : ", any values";
  }
  if (!tensor.non_finite.empty()) text += fmt::format(", and also {}", fmt::join(tensor.non_finite, ", "));
  return text + (tensor.ties == Ties::lowest ? "; of equal values, the lowest index comes first" : "");
}

std::string calls_of(const Task& task) {
  std::string text;
  if (!task.launcher.empty()) text += "Appended to the file, and not to be changed:\n" + task.launcher + "\n";
  if (!task.state.empty()) text += "The caller keeps: " + task.state + "\n";
  if (!task.prepare.empty()) {
    text += "Prepared, untimed, by: " + task.prepare +
            "\n  That has only the axes and what it names. Any number of calls follow it, with other values in the "
            "rest.\n";
  }
  if (!task.setup.empty()) text += "Before each call: " + task.setup + "\n";
  return text + "Called as: " + task.call + "\n";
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

bool Task::has_python_reference() const {
  return reference && lower_case(reference->path.extension().string()) == ".py";
}

std::string Task::code() const {
  std::string text;
  for (const std::string* part : {&launcher, &state, &prepare, &setup}) {
    if (!part->empty()) text += *part + "\n;\n";
  }
  return text + call;
}

double Task::footprint(const Axes& shape) const {
  double total = 0;
  for (const Tensor& tensor : tensors) {
    total += static_cast<double>(tensor.stored_elements(shape)) * static_cast<double>(info(tensor.dtype).bytes);
  }
  return total;
}

std::string describe(const Task& task) {
  std::string text = task.description.empty() ? "" : task.description + "\n";
  text += calls_of(task);
  for (const Axis& axis : task.axes) text += fmt::format("  {}: int, {}\n", axis.name, text_of(axis));
  for (const Tensor& tensor : task.tensors) {
    text += fmt::format("  {}: {}{}\n", tensor.name, text_of(tensor), placement_of(task, tensor));
  }
  for (const Scalar& scalar : task.scalars) {
    text += fmt::format("  {}: {}, {}\n", scalar.name, info(scalar.dtype).cpp_type, text_of(scalar.range));
  }
  text += permissions_of(task) + "To be fast at:\n";
  for (const Workload& workload : task.workloads) {
    text += "  " + describe(workload.axes) + (workload.weight == 1 ? "" : fmt::format(" (weight {})", workload.weight));
    text += workload.data ? ", on the data of " + workload.data->tables.begin()->second->origin + "\n" : "\n";
  }
  return text;
}

}  // namespace warpsmith
