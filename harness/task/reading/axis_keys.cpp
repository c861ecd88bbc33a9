#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "harness/base/text.hpp"
#include "harness/task/reading/reading.hpp"
#include "harness/task/relations.hpp"

namespace warpsmith::task_keys {
namespace {

std::int64_t size_of(const TomlValue& value, std::int64_t least = 0) {
  if (value.integer() < least || value.integer() > INT_MAX) {
    value.fail(fmt::format("`{}` must be from {} to {}", value.key(), least, INT_MAX),
               "an axis is an `int`; make a longer extent the product of two");
  }
  return value.integer();
}

/// The task holds the axes so far.
Expression read_bound(const Reading& reading, const TomlValue& value) {
  Expression bound{std::string(trim(value.text()))};
  for (const TomlValue& other : reading.entries("axes")) {
    const std::string& name = reading.name_of(other);
    if (bound.mentions(name) && std::ranges::count(reading.task.axes, name, &Axis::name) == 0) {
      value.fail(fmt::format("`{}` is not among the axes above this one", name),
                 "an axis may depend only on earlier ones, so change their order");
    }
  }
  return bound;
}

void read_listed_values(const TomlValue& entry, Axis& axis) {
  const TomlValue& values = entry.at("values");
  if (entry.entries().size() > 1) entry.fail("`values` stands alone", "remove `min`, `max` and `multiple_of`");
  for (const TomlValue& value : values.elements()) axis.values.push_back(size_of(value));
  if (axis.values.empty()) values.fail("`values` is empty", "list the sizes that the kernel must handle");
  std::ranges::sort(axis.values);
  axis.min = axis.values.front();
  axis.max = axis.values.back();
}

void read_axis_ends(const Reading& reading, const TomlValue& entry, Axis& axis) {
  if (const TomlValue* step = entry.find("multiple_of")) axis.multiple_of = size_of(*step, 1);
  const TomlValue* min = entry.find("min");
  const TomlValue& max = entry.at("max");
  if (min != nullptr && min->is_text()) axis.least = read_bound(reading, *min);
  if (max.is_text()) axis.most = read_bound(reading, max);
  const std::int64_t low = axis.least ? 0 : min != nullptr ? size_of(*min) : 1;
  axis.min = (low + axis.multiple_of - 1) / axis.multiple_of * axis.multiple_of;
  axis.max = (axis.most ? INT_MAX : size_of(max)) / axis.multiple_of * axis.multiple_of;
  if (axis.min > axis.max) entry.fail(fmt::format("no value of `{}` is allowed", axis.name), "check `min` and `max`");
}

/// Narrows `min` and `max` of the task's last axis to the extremes that its bounds reach.
void find_extremes(Task& task) {
  Axis& axis = task.axes.back();
  std::vector<std::int64_t> sizes;
  for (const Axes& corner : corner_shapes(task)) sizes.push_back(corner.back().value);
  if (axis.least) axis.min = std::ranges::min(sizes);
  if (axis.most) axis.max = std::ranges::max(sizes);
}

/// A size of zero would quietly stand in for a negative one.
void require_not_negative(const Task& task, const Axis& derived) {
  for (const Axes& corner : corner_shapes(task)) {
    if (const std::int64_t size = derived.most->value(corner); size < 0) {
      throw InputError(
          fmt::format("`{}` is {} at {}; bound one of those by another, as in n = {{ min = \"k\", max = 99 }}",
                      derived.name, size, describe(corner)));
    }
  }
}

void read_axis(Reading& reading, const TomlValue& entry) {
  Axis axis{.name = reading.name_of(entry)};
  if (entry.is_array()) {
    entry.fail("an axis cannot be a bare list", "write { values = [...] } or { min = 1, max = ... }");
  } else if (entry.is_text()) {
    axis = {.name = axis.name, .min = 0, .max = INT_MAX, .least = read_bound(reading, entry)};
    axis.most = axis.least;
    blaming(entry, [&] { require_not_negative(reading.task, axis); });
  } else if (entry.is_table()) {
    entry.allow_only({"min", "max", "multiple_of", "values"});
    entry.find("values") != nullptr ? read_listed_values(entry, axis) : read_axis_ends(reading, entry, axis);
  } else {
    axis.min = axis.max = size_of(entry);
  }
  reading.task.axes.push_back(axis);
  if (axis.least || axis.most) blaming(entry, [&] { find_extremes(reading.task); });
}

}  // namespace

void read_axes(Reading& reading) {
  // A file's sizes define the axes that [axes] leaves out.
  Axes known;
  for (const TomlValue& entry : reading.entries("axes")) {
    if (entry.is_integer()) known.push_back({reading.name_of(entry), entry.integer()});
  }
  solve_sizes(reading.fixed, known);
  const auto declared_name = [&](const TomlValue& entry) { return reading.name_of(entry); };
  for (const auto& [name, size] : known) {
    if (std::ranges::count(reading.entries("axes"), name, declared_name) == 0) {
      reading.task.axes.push_back({name, size, size});
    }
  }
  for (const TomlValue& entry : reading.entries("axes")) read_axis(reading, entry);
}

}  // namespace warpsmith::task_keys
