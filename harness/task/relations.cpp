#include "harness/task/relations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <climits>

#include "harness/base/error.hpp"
#include "harness/base/random.hpp"
#include "harness/base/text.hpp"
#include "harness/task/structure.hpp"

namespace warpsmith {
namespace {

std::vector<Expression> ends_of(const Axis& axis) {
  std::vector<Expression> ends;
  if (axis.least) ends.push_back(*axis.least);
  if (axis.most) ends.push_back(*axis.most);
  return ends;
}

std::optional<std::size_t> position_of(const Task& task, std::string_view name) {
  const auto found = std::ranges::find(task.axes, trim(name), &Axis::name);
  return found != task.axes.end() ? std::optional<std::size_t>(found - task.axes.begin()) : std::nullopt;
}

/// How far the earlier axes are from leaving this one a value, or from allowing the `wanted` one.
std::int64_t shortfall(const Task& task, std::size_t position, const Axes& shape, std::optional<std::int64_t> wanted) {
  const Axis axis = axis_at(task, position, shape);
  const std::int64_t none = 0;
  return std::max({axis.min - axis.max, wanted ? axis.min - *wanted : none, wanted ? *wanted - axis.max : none, none});
}

/// Moves each axis before `end` to its nearest value. False if one has none.
bool clamp_axes(const Task& task, Axes& shape, std::size_t end) {
  for (std::size_t i = 0; i < end; ++i) {
    const Axis axis = axis_at(task, i, shape);
    if (axis.min > axis.max) return false;
    shape[i].value = axis.at_most(shape[i].value);
  }
  return true;
}

/// Doubles and halves the axes behind this one for as long as that helps. They take turns, to keep their proportions.
void make_room(const Task& task, std::size_t position, Axes& shape, std::optional<std::int64_t> wanted) {
  std::int64_t least = shortfall(task, position, shape, wanted);
  if (least == 0) return;
  const std::vector<bool> behind = axes_behind(task, ends_of(task.axes[position]));
  for (std::int64_t before = INT64_MAX; least > 0 && least < before;) {
    before = least;
    for (std::size_t i = 0; i < position; ++i) {
      if (!behind[i]) continue;
      const std::int64_t size = shape[i].value;
      const std::vector<std::int64_t>& listed = task.axes[i].values;
      const auto next = std::ranges::upper_bound(listed, size);
      for (const std::int64_t other : {next != listed.end() ? *next : 2 * size + task.axes[i].multiple_of, size / 2}) {
        Axes trial = shape;
        trial[i].value = other;
        if (!clamp_axes(task, trial, position) || shortfall(task, position, trial, wanted) >= least) continue;
        shape = trial;
        least = shortfall(task, position, shape, wanted);
      }
    }
  }
}

/// The sizes of the axes that follow another's change from `before` to `after`.
void keep_mean_lengths(const Task& task, const Axes& before, Axes& after, std::size_t changed) {
  for (const Tensor& tensor : task.tensors) {
    if (segments_led_by(tensor) == nullptr) continue;
    const Segments& segments = *segments_led_by(tensor);
    const std::optional<std::size_t> total = position_of(task, segments.total.text);
    const std::int64_t count = segments.count.value(before);
    if (!total || total == changed || count == 0) continue;
    const __int128_t scaled = __int128_t{before[*total].value} * segments.count.value(after) / count;
    after[*total].value = static_cast<std::int64_t>(std::min<__int128_t>(scaled, INT_MAX));
  }
}

/// The axis of this name, or else the only one that differs from it in letter case.
std::optional<std::size_t> position_meant(const Task& task, std::string_view name) {
  if (const std::optional<std::size_t> exact = position_of(task, name)) return exact;
  const auto is_alike = [&](const Axis& axis) { return lower_case(axis.name) == lower_case(name); };
  if (std::ranges::count_if(task.axes, is_alike) != 1) return std::nullopt;
  return std::ranges::find_if(task.axes, is_alike) - task.axes.begin();
}

void require_size(const Task& task, std::size_t position, const Axes& shape, std::int64_t size) {
  if (shape[position].value == size) return;
  throw InputError(
      fmt::format("--set {}={}: the task does not allow that size{}\nhelp: use {}, or widen the axis in {}",
                  shape[position].name, size, ends_of(task.axes[position]).empty() ? "" : " beside the other axes",
                  shape[position].value, task.file.string()));
}

}  // namespace

Axis axis_at(const Task& task, std::size_t position, const Axes& shape) {
  Axis axis = task.axes[position];
  const std::int64_t step = axis.multiple_of;
  if (axis.least)
    axis.min = (std::clamp<std::int64_t>(axis.least->value(shape), 0, INT64_MAX / 2) + step - 1) / step * step;
  if (axis.most) {
    const std::int64_t most = std::clamp<std::int64_t>(axis.most->value(shape), INT64_MIN / 4, INT_MAX);
    axis.max = most < 0 ? most : most / step * step;
  }
  return axis;
}

bool is_legal(const Task& task, const Axes& shape) {
  const auto is_named = [](const Axis& axis, const AxisValue& size) { return axis.name == size.name; };
  Axes clamped = shape;
  return std::ranges::equal(task.axes, shape, is_named) && clamp_axes(task, clamped, shape.size()) && clamped == shape;
}

Axes legal_shape(const Task& task, Axes wanted, std::optional<std::size_t> kept) {
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (i == kept) make_room(task, i, wanted, task.axes[i].at_most(wanted[i].value));
    make_room(task, i, wanted, {});
    const Axis axis = axis_at(task, i, wanted);
    if (axis.min > axis.max) {
      wanted.resize(i);
      throw InputError(fmt::format("no value of `{}` is allowed at {}: it must be at least {} and at most {}; widen it",
                                   axis.name, describe(wanted), axis.min, axis.max));
    }
    wanted[i].value = axis.at_most(wanted[i].value);
  }
  return wanted;
}

Axes with_size(const Task& task, const Axes& shape, std::size_t position, std::int64_t size) {
  Axes changed = shape;
  changed[position].value = size;
  return legal_shape(task, std::move(changed));
}

bool is_smaller(const Axes& shape, const Axes& than) {
  return std::ranges::lexicographical_compare(shape, than, {}, &AxisValue::value, &AxisValue::value);
}

Axes resized(const Task& task, const Axes& shape, std::size_t position, std::int64_t size) {
  Axes changed = with_size(task, shape, position, size);
  keep_mean_lengths(task, shape, changed, position);
  for (std::size_t i = position + 1; i < shape.size(); ++i) {
    if (!task.axes[i].least) continue;
    const std::int64_t moved = axis_at(task, i, changed).min - axis_at(task, i, shape).min;
    if (moved != 0) changed[i].value = shape[i].value + moved;
  }
  return legal_shape(task, changed);
}

std::optional<Axes> with_fewer_segments(const Task& task, const Axes& shape) {
  constexpr std::int64_t many = 4096;
  for (const Tensor& tensor : task.tensors) {
    if (segments_led_by(tensor) == nullptr) continue;
    const Segments& segments = *segments_led_by(tensor);
    const std::int64_t count = segments.count.value(shape);
    const auto counting =
        std::ranges::find_if(shape, [&](const AxisValue& axis) { return segments.count.mentions(axis.name); });
    if (count < many || counting == shape.end() || is_pinned_by_files(task, shape, counting - shape.begin())) continue;
    Axes fewer = resized(task, shape, counting - shape.begin(), counting->value / 2);
    if (segments.count.value(fewer) >= count) continue;
    const std::optional<std::size_t> width = position_of(task, segments.longest.text);
    if (segments.is_matrix && width && fewer[*width] == shape[*width] && shape[*width].value >= many) {
      fewer = resized(task, fewer, *width, shape[*width].value / 2);
    }
    return fewer;
  }
  return std::nullopt;
}

std::vector<Axes> ragged_shapes(const Task& task, const Axes& base) {
  struct Sizes {
    std::int64_t count;
    std::int64_t longest;
    std::int64_t total;
  };
  constexpr std::array wanted{Sizes{3, 4300, 9001}, Sizes{2, 20'000, 17'001}, Sizes{67, 1100, 2700},
                              Sizes{300, 2500, 4099}};
  std::vector<Axes> shapes;
  for (const Tensor& tensor : task.tensors) {
    const Segments* segments = segments_led_by(tensor);
    for (std::size_t i = 0; segments != nullptr && i < wanted.size(); ++i) {
      Axes shape = base;
      for (auto& [name, size] : shape) {
        if (segments->longest.mentions(name)) size = wanted.at(i).longest;
        if (segments->total.mentions(name)) size = wanted.at(i).total;
        if (segments->count.mentions(name)) size = wanted.at(i).count;
      }
      shapes.push_back(legal_shape(task, shape));
    }
  }
  return shapes;
}

std::vector<Axes> corner_shapes(const Task& task) {
  constexpr std::uint64_t listed_axes = 8;
  std::vector<Axes> corners;
  const auto varies = [](const Axis& axis) { return axis.min != axis.max; };
  const auto varying = static_cast<std::uint64_t>(std::ranges::count_if(task.axes, varies));
  const std::uint64_t count = std::uint64_t{1} << std::min(varying, listed_axes);
  for (std::uint64_t corner = 0; corner < count; ++corner) {
    std::uint64_t ends = corner + 1 == count ? UINT64_MAX : corner | (corner == 0 ? 0 : Random(corner).bits() * count);
    Axes shape;
    for (const Axis& axis : task.axes) {
      shape.push_back({axis.name, ends % 2 == 0 ? 0 : INT_MAX});
      if (varies(axis)) ends = std::rotr(ends, 1);
    }
    corners.push_back(legal_shape(task, shape));
  }
  return corners;
}

std::vector<bool> axes_behind(const Task& task, const std::vector<Expression>& expressions) {
  std::vector<Expression> all = expressions;
  std::vector<bool> behind(task.axes.size());
  for (std::size_t i = behind.size(); i-- > 0;) {
    behind[i] = std::ranges::any_of(all, [&](const Expression& each) { return each.mentions(task.axes[i].name); });
    if (behind[i]) std::ranges::copy(ends_of(task.axes[i]), std::back_inserter(all));
  }
  return behind;
}

bool is_pinned_by_files(const Task& task, const Axes& shape, std::size_t position) {
  const WorkloadData* data = workload_data_at(task, shape);
  return data != nullptr && std::ranges::count(data->pinned, shape[position]) > 0;
}

void set_sizes(Task& task, const Axes& settings) {
  std::map<std::size_t, std::int64_t> sizes;  // In the task's order, so that each meets the bounds of the new shape.
  for (const auto& [name, size] : settings) {
    const std::optional<std::size_t> position = position_meant(task, name);
    if (!position) {
      std::vector<std::string> known;
      known.reserve(task.axes.size());
      for (const Axis& axis : task.axes) known.push_back(axis.name);
      throw InputError(
          fmt::format("--set {}={}: the task has no axis `{}`\nhelp: {}", name, size, name, suggestion(name, known)));
    }
    sizes[*position] = size;
  }
  for (Workload& workload : task.workloads) {
    for (const auto& [position, size] : sizes) workload.axes = resized(task, workload.axes, position, size);
    for (const auto& [position, size] : sizes) require_size(task, position, workload.axes, size);
    if (workload.data && !workload.data->fits(workload.axes)) {
      throw InputError(fmt::format(
          "--set: {} fits only {}\nhelp: set other axes, or take the file out of the workload in {}",
          workload.data->tables.begin()->second->origin, describe(workload.data->pinned), task.file.string()));
    }
  }
}

}  // namespace warpsmith
