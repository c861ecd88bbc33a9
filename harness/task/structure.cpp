#include "harness/task/structure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <unordered_set>

#include "harness/base/error.hpp"

namespace warpsmith {
namespace {

std::size_t last_extent(const Tensor& tensor, const Axes& shape) {
  return tensor.shape.empty() ? 1 : tensor.extents(shape).back();
}

void require_segments(const Tensor& tensor, const Segments& segments, const Axes& shape) {
  const auto value = [&](const Expression& expression) { return static_cast<double>(expression.value(shape)); };
  const double count = value(segments.count);
  const double total = value(segments.total);
  if (count < 0 || value(segments.shortest) < 0) {
    throw InputError(fmt::format("`{}` has a negative count or length at {}; raise the `min` of its axes", tensor.name,
                                 describe(shape)));
  }
  const bool is_over = total > count * value(segments.longest);
  if (!is_over && total >= count * value(segments.shortest)) return;
  const Expression& length = is_over ? segments.longest : segments.shortest;
  throw InputError(
      fmt::format("`{}` cannot cut {} into {} parts of at {} {}, at {}; give `{}` a bound in [axes], "
                  "such as {} = \"({}) * ({})\"",
                  tensor.name, total, count, is_over ? "most" : "least", value(length), describe(shape),
                  segments.total.text, is_over ? "max" : "min", segments.count.text, length.text));
}

/// The first element that breaks the structure, or else the table's size.
std::size_t first_misfit(const ValueTable& table, const Tensor& tensor, const Axes& shape) {
  using Kind = Structure::Kind;
  const Structure& structure = *tensor.structure;
  const std::size_t row = structure.kind == Kind::unique ? table.size() : last_extent(tensor, shape);
  double least_step = structure.kind == Kind::increasing ? 1 : 0;
  double most_step = HUGE_VAL;
  if (structure.kind == Kind::offsets) {
    if (table.at(0) != 0) return 0;
    if (table.at(row - 1) != static_cast<double>(structure.segments->total.value(shape))) return row - 1;
    least_step = static_cast<double>(structure.segments->shortest.value(shape));
    most_step = static_cast<double>(structure.segments->longest.value(shape));
  }
  const bool rises = structure.kind <= Kind::increasing || structure.kind == Kind::offsets;
  std::unordered_set<double> seen;
  for (std::size_t i = 0; i < table.size(); ++i) {
    if (i % row == 0) seen.clear();
    const double step = i % row == 0 ? least_step : table.at(i) - table.at(i - 1);
    if (rises ? step < least_step || step > most_step : !seen.insert(table.at(i)).second) return i;
  }
  return table.size();
}

}  // namespace

double ValueTable::at(std::size_t index) const {
  const std::size_t width = info(dtype).bytes;
  std::uint64_t bits = 0;
  std::memcpy(&bits, &bytes[index * width], width);
  return from_bits(dtype, bits);
}

std::vector<std::uint64_t> Formula::sizes_at(const Tensor& of, const Axes& shape) const {
  std::vector<std::uint64_t> sizes;
  sizes.reserve(most_sizes);
  for (const std::string& axis : axes) sizes.push_back(Expression{axis}.value(shape));
  std::ranges::copy(of.extents(shape), std::back_inserter(sizes));
  return sizes;
}

double Formula::at(std::span<const std::uint64_t> sizes, std::uint64_t index) const {
  std::array<double, most_sizes> values{};
  const std::size_t count = axes.size() + indices.size();
  for (std::size_t i = count; i-- > 0;) {
    values[i] = static_cast<double>(i < axes.size() ? sizes[i] : index % sizes[i]);
    if (i >= axes.size()) index /= sizes[i];
  }
  const double value = calculation.real(values);
  const DTypeInfo& type = info(dtype);
  const bool is_inside = value >= type.lowest && value <= type.highest;
  if (is_inside && (type.is_float() || value == std::floor(value))) return value;
  throw InputError(fmt::format("the formula gives {}[{}] the value {}, which {} does not hold; {}", tensor,
                               fmt::join(std::span(values).subspan(axes.size(), indices.size()), ", "), value,
                               type.name, is_inside ? "wrap it in floor() or round()" : "mend it, or narrow the axes"));
}

bool WorkloadData::fits(const Axes& shape) const {
  return std::ranges::all_of(pinned, [&](const AxisValue& size) { return std::ranges::count(shape, size) > 0; });
}

const WorkloadData* workload_data_at(const Task& task, const Axes& shape) {
  const auto exact = std::ranges::find(task.workloads, shape, &Workload::axes);
  if (exact != task.workloads.end()) return exact->data.get();
  const auto scaled = std::ranges::find_if(
      task.workloads, [&](const Workload& workload) { return workload.data && workload.data->fits(shape); });
  return scaled != task.workloads.end() ? scaled->data.get() : nullptr;
}

const Segments* segments_led_by(const Tensor& tensor) {
  const bool leads =
      tensor.structure && tensor.structure->segments && tensor.structure->segments->leader == tensor.name;
  return leads ? &*tensor.structure->segments : nullptr;
}

double longest_segment(const Task& task, const Axes& shape) {
  std::int64_t longest = 0;
  for (const Tensor& tensor : task.tensors) {
    if (const Segments* segments = segments_led_by(tensor)) {
      longest = std::max(longest, std::min(segments->longest.value(shape), segments->total.value(shape)));
    }
  }
  return static_cast<double>(longest);
}

void require_room(const Tensor& tensor, const Axes& shape) {
  using Kind = Structure::Kind;
  const Structure& structure = *tensor.structure;
  if (structure.is_fixed() || structure.kind == Kind::sorted) return;
  if (structure.segments) require_segments(tensor, *structure.segments, shape);
  const auto [low, high] = tensor.range->ends(shape);
  const DTypeInfo& type = info(tensor.dtype);
  if (low < type.lowest || high > type.highest) {
    throw InputError(fmt::format("`{}` holds values from {} to {} at {}, which {} cannot; use a wider dtype",
                                 tensor.name, low, high, describe(shape), type.name));
  }
  const std::size_t needed = structure.kind == Kind::unique ? tensor.elements(shape) : last_extent(tensor, shape);
  const double choices = std::max(std::floor(high) - std::ceil(low) + 1, 0.0);
  if (!structure.segments && static_cast<double>(needed) > choices) {
    throw InputError(
        fmt::format("`{}` needs {} different values at {}, and its range has {}; bound one axis by the "
                    "other, as in picks = {{ max = \"choices\" }}",
                    tensor.name, needed, describe(shape), choices));
  }
}

void require_fit(const ValueTable& table, const Tensor& tensor, const Axes& shape) {
  const auto fail = [&](std::size_t index, const std::string& problem) {
    throw InputError(fmt::format("element {} of {} is {}, {}", index, table.origin, table.at(index), problem));
  };
  const auto [low, high] = tensor.range ? tensor.range->ends(shape) : std::pair(-HUGE_VAL, HUGE_VAL);
  // The file's values have been rounded to the type, and an end may have been one of them.
  const auto as_held = [&](double end) {
    return info(table.dtype).is_float() && tensor.range ? round_to(table.dtype, end) : end;
  };
  const double lowest = as_held(low);
  const double highest = as_held(high);
  for (std::size_t i = 0; i < table.size(); ++i) {
    const double value = table.at(i);
    const auto is_it = [&](double listed) { return listed == value || (std::isnan(listed) && std::isnan(value)); };
    if (!std::isfinite(value) && std::ranges::none_of(tensor.non_finite, is_it)) {
      fail(i, fmt::format("which `{}` does not list under `non_finite`", tensor.name));
    }
    if (std::isfinite(value) && (value < lowest || value > highest)) {
      fail(i, fmt::format("outside the range of `{}`, from {} to {}", tensor.name, low, high));
    }
  }
  if (!tensor.structure || tensor.structure->is_fixed()) return;
  // A matrix's tensors are made to fit as its file is read.
  if (tensor.structure->segments && tensor.structure->segments->is_matrix) return;
  if (const std::size_t index = first_misfit(table, tensor, shape); index < table.size()) {
    fail(index, fmt::format("and `{}` is declared as: {}", tensor.name, tensor.structure->meaning));
  }
}

}  // namespace warpsmith
