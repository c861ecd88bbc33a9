#include "harness/verify/oracle/survey.hpp"

#include <algorithm>

namespace warpsmith {
namespace {

/// An axis shorter than this could hide a reduction among a stencil's few neighbours.
constexpr std::int64_t telling_size = 30;
constexpr double few_inputs = 12;

}  // namespace

Survey::Survey(const Task& surveyed, Budget& budget, Processor& its_processor, TruthOf truth)
    : task(surveyed), processor(its_processor), truth_of(std::move(truth)) {
  // No two alike, so that one axis is not taken for another.
  for (const Axis& axis : task.axes) {
    const auto size = 67 - 6 * static_cast<std::int64_t>(axes.size() % 5);
    axes.push_back({axis.name, axis.at_most(size + axis.multiple_of - 1)});
  }
  axes = budget.fit_case({{axes}}).axes;
}

std::optional<double> Survey::small_fan_in() const {
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].value < std::min(telling_size, task.axes[i].max)) return std::nullopt;
  }
  const Case test{axes, Values::positive, 1};
  const Outputs truth = truth_of(test, {});
  double fan_in = 1;
  for (std::size_t input = 0; input < task.tensors.size(); ++input) {
    const Tensor& tensor = task.tensors[input];
    const std::size_t count = tensor.elements(axes);
    if (!tensor.is_input() || count == 0) continue;
    // Indices may send any number of terms to one place, and integers cannot be nudged.
    if (!info(tensor.dtype).is_float() && info(tensor.dtype).bytes > 1) return std::nullopt;
    for (const std::size_t element : {count / 3, count * 5 / 8}) {
      const Outputs moved = truth_of(
          test,
          {.seed = 1, .nudge = 0.125, .flipped = 1, .lone_tensor = static_cast<int>(input), .lone_element = element});
      for (std::size_t i = 0; i < truth.size(); ++i) {
        if (truth[i].count == 0) continue;
        const Score changed =
            processor.run(sweep::CompareExactly{moved[i].elements, truth[i].elements}, truth[i].count);
        fan_in =
            std::max(fan_in, static_cast<double>(changed.over_limit * count) / static_cast<double>(truth[i].count));
      }
    }
  }
  return fan_in <= few_inputs ? std::optional(fan_in) : std::nullopt;
}

std::vector<double> values_of(Processor& processor, const Array& array) {
  std::vector<double> values(array.count);
  decode(array.elements.dtype, processor.read(array).data(), values);
  return values;
}

std::vector<double> input_values(const Task& task, std::size_t position, const Case& test) {
  std::vector<double> values(task.tensors[position].elements(test.axes));
  source_of(task, position, test).each({0, values.size()}, [&](std::size_t i, double value) { values[i] = value; });
  return values;
}

}  // namespace warpsmith
