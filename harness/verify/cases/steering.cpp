#include "harness/verify/cases/steering.hpp"

#include <algorithm>
#include <cmath>

#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/task/relations.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t most_sized_cases = 40;
constexpr std::size_t most_combinations = 12;
constexpr std::size_t planted_in_a_case = 16;

// For the axes that no constant sets.
constexpr std::int64_t ragged_size = 5;
constexpr std::int64_t several_warps = 67;
constexpr std::int64_t whole_tiles = 128;

/// A bound such as 0.1f is not the reference's 0.1, and an input between the two would blame honest code.
std::vector<double> values_around(const ComparedConstant& constant) {
  if (constant.is_equality) return {constant.value};
  std::vector<double> values{constant.value * (1 + 0x1p-6), constant.value * (1 - 0x1p-6)};
  if (static_cast<float>(constant.value) == constant.value && std::fmod(constant.value * 256, 1) == 0) {
    values.push_back(constant.value);
  }
  return values;
}

bool is_named(const ComparedConstant& constant, const std::string& name) {
  return lower_case(constant.with) == lower_case(name);
}

/// Each way to pick one choice for every place that has any, up to a limit.
template <class T>
std::vector<std::vector<std::optional<T>>> combinations(const std::vector<std::vector<T>>& choices) {
  std::vector<std::vector<std::optional<T>>> picks{std::vector<std::optional<T>>(choices.size())};
  for (std::size_t place = 0; place < choices.size(); ++place) {
    if (choices[place].empty()) continue;
    for (auto pick : std::exchange(picks, {})) {
      for (const T& choice : choices[place]) {
        pick[place] = choice;
        if (picks.size() < most_combinations) picks.push_back(pick);
      }
    }
  }
  if (std::ranges::all_of(choices, &std::vector<T>::empty)) picks.clear();
  return picks;
}

}  // namespace

Steering::Steering(const Task& task, Budget& budget, std::vector<ComparedConstant> constants, std::uint64_t seed)
    : task_(task), budget_(budget), constants_(std::move(constants)), random_(derive_seed(seed, "steering")) {
  std::ranges::stable_sort(constants_, std::greater(), &ComparedConstant::is_equality);
  std::ranges::copy_if(constants_, std::back_inserter(unusual_), is_unusual);
}

Case Steering::with_sizes(const Sizes& sizes, Axes others) {
  std::vector<bool> fixed(sizes.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    fixed[i] = sizes[i].has_value();
    if (!fixed[i]) continue;
    others[i].value = *sizes[i];
    others = legal_shape(task_, others, i);
  }
  return {budget_.fit_around(std::move(others), fixed), Values::normal, random_.bits()};
}

void Steering::add_sizes(const Sizes& sizes, std::int64_t others) {
  const auto is_allowed = [](const Axis& axis, const std::optional<std::int64_t>& size) {
    return !size || axis.allows(*size);
  };
  if (cases_.size() >= most_sized_cases || !std::ranges::equal(task_.axes, sizes, is_allowed)) return;
  Case test = with_sizes(sizes, shape_near(task_, others));
  if (std::ranges::count(cases_, test.axes, &Case::axes) == 0) cases_.push_back(std::move(test));
}

void Steering::add_named_sizes() {
  std::vector<std::vector<std::int64_t>> equal(task_.axes.size());
  std::vector<std::vector<std::int64_t>> any(task_.axes.size());
  for (const ComparedConstant& constant : constants_) {
    for (std::size_t i = 0; i < task_.axes.size() && is_size(constant); ++i) {
      const Axis& axis = task_.axes[i];
      const auto size = static_cast<std::int64_t>(constant.value) + (constant.is_equality ? 0 : axis.multiple_of);
      if (!is_named(constant, axis.name) || size < axis.min || size > axis.max) continue;
      any[i].push_back(axis.at_most(size));
      if (constant.is_equality) equal[i].push_back(axis.at_most(size));
    }
  }
  for (const Sizes& sizes : combinations(equal)) {
    for (const std::int64_t others : {ragged_size, whole_tiles}) add_sizes(sizes, others);
  }
  for (const Sizes& sizes : combinations(any)) add_sizes(sizes, ragged_size);
}

void Steering::add_size(std::int64_t size, const std::string& name) {
  const bool names_an_axis = std::ranges::count(task_.axes, name, &Axis::name) > 0;
  for (std::size_t i = 0; i < task_.axes.size(); ++i) {
    Sizes sizes(task_.axes.size());
    sizes[i] = size;
    if (!names_an_axis || task_.axes[i].name == name) add_sizes(sizes, ragged_size);
  }
}

void Steering::add_products(std::int64_t product) {
  auto factor = static_cast<std::int64_t>(std::sqrt(static_cast<double>(product)));
  while (factor > 1 && product % factor != 0) --factor;
  for (std::size_t i = 0; i < task_.axes.size() && factor > 0; ++i) {
    for (std::size_t j = i + 1; j < task_.axes.size(); ++j) {
      Sizes sizes(task_.axes.size());
      sizes[i] = factor;
      sizes[j] = product / factor;
      add_sizes(sizes, 1);
    }
  }
}

std::vector<double> Steering::values_for(const Scalar& scalar, bool only_named) const {
  const auto [low, high] = scalar.range.ends(shape_near(task_, whole_tiles));
  std::vector<double> values;
  for (const ComparedConstant& constant : constants_) {
    if (!is_named(constant, scalar.name) && (only_named || !is_unusual(constant))) continue;
    for (const double value : values_around(constant)) {
      if (low < high && value >= low && value <= high && std::ranges::count(values, value) == 0)
        values.push_back(value);
    }
  }
  return values;
}

void Steering::add_scalars() {
  std::vector<std::vector<std::optional<double>>> picks;
  std::vector<std::vector<double>> named;
  for (std::size_t i = 0; i < task_.scalars.size(); ++i) {
    named.push_back(values_for(task_.scalars[i], true));
    std::vector<std::vector<double>> alone(task_.scalars.size());
    alone[i] = values_for(task_.scalars[i], false);
    std::ranges::copy(combinations(alone), std::back_inserter(picks));
  }
  for (const auto& pick : combinations(named)) {
    if (std::ranges::count(picks, pick) == 0) picks.push_back(pick);
  }
  for (const auto& pick : picks) {
    for (const std::int64_t size : {several_warps, whole_tiles}) {
      Case test = with_sizes(Sizes(task_.axes.size()), shape_near(task_, size));
      for (std::size_t i = 0; i < pick.size(); ++i) {
        if (pick[i]) test.scalars.emplace_back(task_.scalars[i].name, *pick[i]);
      }
      cases_.push_back(std::move(test));
    }
  }
}

std::vector<double> Steering::values_to_plant() const {
  const bool is_narrow = std::ranges::any_of(task_.tensors, [](const Tensor& tensor) {
    return info(tensor.dtype).is_float() && info(tensor.dtype).bytes < 4;
  });
  std::vector<double> values;
  for (const ComparedConstant& constant : constants_) {
    const bool may_be_data = constant.is_float || (constant.is_equality && is_unusual(constant));
    // Products of larger ones would overflow a narrow type.
    if (!may_be_data || (is_narrow && std::abs(constant.value) > 64)) continue;
    for (const double value : values_around(constant)) {
      if (std::ranges::count(values, value) == 0) values.push_back(value);
    }
  }
  return values;
}

void Steering::add_planted() {
  const std::vector<double> values = values_to_plant();
  for (std::size_t first = 0; first < values.size(); first += planted_in_a_case) {
    Case test = with_sizes(Sizes(task_.axes.size()), shape_near(task_, task_.axes.size() == 1 ? 2000 : several_warps));
    test.values = Values::mixed;
    const auto some = std::span(values).subspan(first, std::min(planted_in_a_case, values.size() - first));
    test.planted.assign(some.begin(), some.end());
    cases_.push_back(std::move(test));
  }
}

std::vector<Case> Steering::aimed_cases() {
  add_named_sizes();
  for (const ComparedConstant& constant : unusual_) {
    if (!is_size(constant)) continue;
    const auto size = static_cast<std::int64_t>(constant.value);
    add_size(size, constant.with);
    if (constant.is_equality) add_products(size);
    // If it is no size, it may be an index.
    if (!constant.is_equality || std::ranges::count(task_.axes, constant.with, &Axis::name) == 0) {
      add_size(size + 1, constant.with);
    }
  }
  add_scalars();
  add_planted();
  return std::exchange(cases_, {});
}

std::int64_t Steering::derived_size(const Axis& axis) {
  const auto any = [&]() -> std::int64_t {
    if (constants_.empty() || random_.below(8) == 0) return static_cast<std::int64_t>(random_.below(4096));
    const ComparedConstant& constant = random_.pick(unusual_.empty() || random_.below(4) == 0 ? constants_ : unusual_);
    return static_cast<std::int64_t>(std::clamp(constant.value, 0.0, 0x1p31));
  };
  const std::int64_t first = any();
  const std::uint64_t way = random_.below(4);
  if (way < 2) return first;
  if (way == 2) return first + (random_.below(2) == 0 ? axis.multiple_of : -1);
  // For a remainder that matters only from some size on.
  const std::int64_t remainder = any();
  const std::int64_t from = any();
  return first == 0 ? remainder : (from / first + 1) * first + remainder % first;
}

Case Steering::variation_of(const Case& parent) {
  Sizes sizes(task_.axes.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes.size() == 1 || random_.below(3) > 0) sizes[i] = derived_size(task_.axes[i]);
  }
  Case test = with_sizes(sizes, parent.axes);
  if (random_.below(2) == 0) test.values = random_.pick(fuzzed_values(task_));
  test.scalars = parent.scalars;
  for (const Scalar& scalar : task_.scalars) {
    const std::vector<double> values = values_for(scalar, false);
    if (values.empty() || random_.below(2) == 0) continue;
    std::erase_if(test.scalars, [&](const auto& set) { return set.first == scalar.name; });
    test.scalars.emplace_back(scalar.name, random_.pick(values));
  }
  if (const std::vector<double> values = values_to_plant(); !values.empty() && random_.below(4) == 0) {
    test.values = Values::mixed;
    test.planted = {random_.pick(values), random_.pick(values)};
  }
  return test;
}

}  // namespace warpsmith
