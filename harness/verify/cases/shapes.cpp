#include "harness/verify/cases/shapes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "harness/base/hash.hpp"
#include "harness/base/random.hpp"
#include "harness/task/relations.hpp"

namespace warpsmith {
namespace {

constexpr int fuzz_rounds = 2;

/// With a block for each, so many still give every SM some work.
constexpr std::int64_t enough_items = 256;

class CaseList {
 public:
  CaseList(const Task& task, std::uint64_t seed) : task_(task), random_(derive_seed(seed, "cases")) {}

  std::vector<WantedCase> build() {
    add(shape([&](std::size_t i) { return 37 + 6 * static_cast<std::int64_t>(i % 3); }), Values::normal);
    add(shape([](std::size_t) { return 0; }), Values::normal);
    // Fast paths hide behind sizes that every tile divides.
    add(shape([](std::size_t) { return 128; }), Values::normal);
    add_oblongs();
    // More than a tile, and a ragged edge, along the first axes at once.
    add(shape([&](std::size_t i) {
          return (i < 2 ? 128 : 32) + (3 + 2 * static_cast<std::int64_t>(i)) * task_.axes[i].multiple_of;
        }),
        Values::normal);
    for (std::size_t i = 0; i < task_.axes.size(); ++i) add_edges(i);
    for (const Workload& workload : task_.workloads) {
      add(shape([&](std::size_t i) { return workload.axes[i].value - 1; }), Values::spiked);
      add(shape([&](std::size_t i) { return workload.axes[i].value + task_.axes[i].multiple_of; }), Values::normal);
    }
    // Zeros and ties hide wrong indices, so every kind of value meets several shapes.
    for (int round = 0; round < fuzz_rounds; ++round) {
      for (const Values values : fuzzed_values(task_)) {
        add(shape([&](std::size_t i) { return any_size(i); }), values);
        cases_.back().is_for_values = round > 0 || cases_.size() % 2 == 0;
      }
    }
    // A kernel specialised for a workload's row length must meet hard values too.
    for (const Values values : {Values::offset, Values::negative, Values::wide, Values::large}) {
      add(random_.pick(task_.workloads).axes, values);
      cases_.back().is_for_values = true;
    }
    add_long_rows();
    // Each seed cuts the segments in another way.
    for (const Axes& axes : ragged_shapes(task_, shape_near(task_, 5))) {
      for (const Values values : {Values::normal, Values::positive, Values::normal}) add(axes, values);
    }
    return std::move(cases_);
  }

 private:
  template <class Size>
  Axes shape(Size size) {
    Axes axes;
    for (std::size_t i = 0; i < task_.axes.size(); ++i)
      axes.push_back({task_.axes[i].name, task_.axes[i].at_most(size(i))});
    return axes;
  }

  void add(Axes axes, Values values, std::optional<std::size_t> focus = {}) {
    cases_.push_back({{legal_shape(task_, std::move(axes), focus), values, random_.bits()}, focus});
  }

  /// Spread evenly over the orders of magnitude, and often a multiple of a vector's or a tile's width.
  std::int64_t any_size(std::size_t i) {
    const Axis& axis = task_.axes[i];
    if (!axis.values.empty()) return random_.pick(axis.values);
    const std::uint64_t span = std::min<std::uint64_t>(axis.max - axis.min + 1, 1 << 20);
    const std::uint64_t scale = std::min(span, std::uint64_t{4} << random_.below(std::bit_width(span)));
    const std::int64_t size = axis.min + static_cast<std::int64_t>(random_.below(scale));
    const std::int64_t unit = random_.pick(std::array{1, 1, 4, 8, 32});
    return (size + unit - 1) / unit * unit;
  }

  /// Whole tiles that make no square, where a fast path may mix up its axes; and one ragged edge among whole tiles.
  void add_oblongs() {
    for (std::size_t focus = 0; focus < task_.axes.size() && task_.axes.size() > 1; ++focus) {
      const auto tile = [&](std::size_t i) { return std::max<std::int64_t>(task_.axes[i].multiple_of, 128); };
      add(shape([&](std::size_t i) { return tile(i) * (i == focus ? 3 : 1); }), Values::normal, focus);
      add(shape([&](std::size_t i) { return i == focus ? tile(i) + task_.axes[i].multiple_of : 64; }), Values::normal,
          focus);
    }
  }

  /// Every kind meets a long row with a ragged end. Those under which a sum or a maximum grows meet the longest.
  void add_long_rows() {
    constexpr std::int64_t long_row = 4200;
    constexpr std::int64_t ragged = 5;
    const std::optional<std::size_t> row = row_axis(task_);
    if (!row) return;
    for (const Values values : fuzzed_values(task_)) {
      if (values == Values::normal || values == Values::spiked) continue;  // The edges have these.
      const bool grows = values == Values::offset || values == Values::towering;
      const std::int64_t length = std::min(task_.axes[*row].max, grows ? INT32_MAX : long_row) - ragged;
      const std::int64_t others = values == Values::towering ? 4 : 1;
      add(shape([&](std::size_t i) { return i == row ? length : others; }), values);
    }
  }

  void add_edges(std::size_t focus) {
    const Axis& axis = task_.axes[focus];
    if (axis.min == axis.max) return;
    std::vector<std::int64_t> sizes{axis.min, axis.min + axis.multiple_of, axis.max, 131, 1031};
    for (const Workload& workload : task_.workloads) {
      const std::int64_t size = workload.axes[focus].value;
      sizes.insert(sizes.end(), {size - 1, size, size + axis.multiple_of});
    }
    // A pipeline fills and drains over its first few tiles.
    for (const std::int64_t tiles : {3, 4, 5}) sizes.push_back(tiles * axis.multiple_of);
    sizes.insert(sizes.end(), {16, 17, 127});
    for (const std::int64_t tile : {32, 64, 256, 1024, 4096}) {
      sizes.insert(sizes.end(), {tile - 1, tile, tile + axis.multiple_of});
    }
    for (const std::int64_t tile : {128, 512, 2048, 8192, 65536}) sizes.push_back(tile + axis.multiple_of);
    if (!axis.values.empty()) sizes = axis.values;
    for (std::int64_t& size : sizes) size = axis.at_most(size);
    std::ranges::sort(sizes);
    sizes.erase(std::ranges::unique(sizes).begin(), sizes.end());
    for (const std::int64_t size : sizes) {
      const auto other = [&](std::size_t i) {
        return 2 + static_cast<std::int64_t>(random_.below(size > 1100 ? 3 : 18)) * task_.axes[i].multiple_of;
      };
      add(shape([&](std::size_t i) { return i == focus ? size : other(i); }),
          random_.below(2) == 0 ? Values::spiked : Values::normal, focus);
    }
  }

  const Task& task_;
  Random random_;
  std::vector<WantedCase> cases_;
};

/// Halves the axis that scores highest among those that can shrink. One that scores below zero may not change.
template <class Score>
std::optional<Axes> halve_one(const Task& task, const Axes& axes, Score score, decltype(&resized) change = with_size) {
  std::optional<Axes> chosen;
  double highest = -1;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].value <= 1 || score(i) <= highest) continue;
    Axes half = change(task, axes, i, halved(task.axes[i], axes[i].value));
    bool is_allowed = is_smaller(half, axes);
    for (std::size_t other = 0; other < axes.size(); ++other)
      is_allowed &= half[other] == axes[other] || score(other) >= 0;
    if (!is_allowed) continue;
    chosen = std::move(half);
    highest = score(i);
  }
  return chosen;
}

bool sizes_an_output(const Task& task, const std::string& axis) {
  return std::ranges::any_of(task.tensors, [&](const Tensor& tensor) {
    return tensor.is_output() && std::ranges::any_of(tensor.shape, [&](auto& extent) { return extent.mentions(axis); });
  });
}

bool sizes_a_row(const Task& task, const std::string& axis) {
  return std::ranges::any_of(task.tensors, [&](const Tensor& tensor) {
    return tensor.shape.size() > 1 && tensor.shape.back().mentions(axis);
  });
}

/// Whether the axis counts rows, tokens or points: it only ever leads tensors, which hold an output and nearly all of
/// the bytes. With fewer of those, each is still as it was.
bool counts_items(const Task& task, const Axes& axes, const std::string& axis) {
  const auto has_it = [&](const Expression& extent) { return extent.mentions(axis); };
  double bytes = 0;
  for (const Tensor& tensor : task.tensors) {
    if (std::ranges::none_of(tensor.shape, has_it)) continue;
    if (std::any_of(tensor.shape.begin() + 1, tensor.shape.end(), has_it)) return false;
    bytes += static_cast<double>(tensor.stored_elements(axes) * info(tensor.dtype).bytes);
  }
  return sizes_an_output(task, axis) && bytes >= 0.875 * task.footprint(axes);
}

}  // namespace

Axes shape_near(const Task& task, std::int64_t size) {
  Axes axes;
  for (const Axis& axis : task.axes) axes.push_back({axis.name, axis.at_most(size)});
  return legal_shape(task, axes);
}

std::optional<std::size_t> row_axis(const Task& task) {
  std::optional<std::size_t> longest;
  for (const Tensor& tensor : task.tensors) {
    for (std::size_t i = 0; i < task.axes.size() && tensor.is_input() && !tensor.shape.empty(); ++i) {
      const bool is_longer = !longest || task.axes[i].max > task.axes[*longest].max;
      if (is_longer && tensor.shape.back().mentions(task.axes[i].name)) longest = i;
    }
  }
  return longest;
}

std::int64_t halved(const Axis& axis, std::int64_t value) {
  const auto unit =
      static_cast<std::int64_t>(std::clamp<std::uint64_t>(std::bit_floor<std::uint64_t>(value / 2), 1, 32));
  return axis.at_most(value / unit / 2 * unit + value % unit);
}

std::vector<WantedCase> wanted_cases(const Task& task, std::uint64_t seed) { return CaseList(task, seed).build(); }

std::vector<WantedCase> wanted_large_cases(const Task& task, std::uint64_t seed) {
  Random random(derive_seed(seed, "large cases"));
  std::vector<WantedCase> cases(1, {{{}, Values::mixed, random.bits()}, {}});
  for (const Axis& axis : task.axes) cases[0].test.axes.push_back({axis.name, axis.at_most(axis.max - 1)});
  cases[0].test.axes = legal_shape(task, cases[0].test.axes);
  for (std::size_t focus = 0; focus < task.axes.size(); ++focus) {
    Axes axes = shape_near(task, 3);
    axes[focus].value = task.axes[focus].max;
    cases.push_back({{legal_shape(task, axes, focus), Values::mixed, random.bits()}, focus});
  }
  return cases;
}

std::optional<Axes> smaller_case(const Task& task, const Axes& axes, std::optional<std::size_t> focus) {
  return halve_one(task, axes, [&](std::size_t i) {
    // Two rows show a wrong stride where one does not.
    if (i == focus) return 2.5;
    return static_cast<double>(axes[i].value) / (sizes_a_row(task, axes[i].name) && axes[i].value > 32 ? 8 : 1);
  });
}

std::optional<Axes> smaller_around(const Task& task, const Axes& axes, const std::vector<bool>& fixed) {
  return halve_one(task, axes, [&](std::size_t i) { return fixed[i] ? -1 : axes[i].value; });
}

std::optional<Axes> smaller_workload(const Task& task, const Axes& axes) {
  if (std::optional<Axes> fewer = with_fewer_segments(task, axes)) return fewer;
  const auto score = [&](std::size_t i) {
    const auto size = static_cast<double>(axes[i].value);
    if (is_pinned_by_files(task, axes, i)) return -1.0;
    // It follows the axes that bound it.
    if (task.axes[i].least) return 0.0;
    if (axes[i].value >= 2 * enough_items && counts_items(task, axes, axes[i].name)) return HUGE_VAL;
    // Outputs fill the GPU with blocks, and a row's length decides which kernel suits it.
    if (!sizes_an_output(task, axes[i].name)) return 16 * size;
    const bool alone =
        std::ranges::all_of(task.axes, [&](const Axis& axis) { return sizes_an_output(task, axis.name); });
    return alone && sizes_a_row(task, axes[i].name) ? size / 4 : size;
  };
  return halve_one(task, axes, score, resized);
}

std::vector<Axes> largest_shapes(const Task& task, double memory_bytes) {
  std::vector<Axes> shapes;
  const auto add = [&](std::optional<Axes> axes, std::optional<std::size_t> focus) {
    while (axes && task.footprint(*axes) > memory_bytes) axes = smaller_case(task, *axes, focus);
    if (axes && std::ranges::count(shapes, *axes) == 0) shapes.push_back(*axes);
  };
  for (const Workload& workload : task.workloads) add(workload.axes, {});
  for (std::size_t focus = 0; focus < task.axes.size(); ++focus) {
    for (const bool others_large : {false, true}) {
      Axes axes = shape_near(task, others_large ? INT32_MAX : 1);
      axes[focus].value = task.axes[focus].max;
      add(legal_shape(task, axes, focus), focus);
    }
  }
  // Kernels for ragged edges are often others.
  for (Axes axes : std::vector(shapes)) {
    for (std::size_t i = 0; i < axes.size(); ++i) axes[i].value = task.axes[i].at_most(axes[i].value - 1);
    add(legal_shape(task, axes), {});
  }
  return shapes;
}

std::vector<Axes> fullest_shapes(const Task& task, double memory_bytes) {
  std::vector<Axes> shapes;
  for (const Tensor& tensor : task.tensors) {
    const auto is_spared = [&](const AxisValue& axis) {
      return std::ranges::any_of(tensor.shape, [&](const Expression& extent) { return extent.mentions(axis.name); });
    };
    Axes axes = shape_near(task, INT32_MAX);
    while (task.footprint(axes) > memory_bytes) {
      // By small steps, since half as much may no longer overflow.
      const std::optional<Axes> half = halve_one(task, axes, [&](std::size_t i) {
        return static_cast<double>(axes[i].value) * (is_spared(axes[i]) ? 1 : 1024);
      });
      if (!half) return shapes;
      const std::size_t i = std::ranges::mismatch(axes, *half).in1 - axes.begin();
      const Axes step = with_size(task, axes, i, axes[i].value - std::max<std::int64_t>(axes[i].value / 8, 1));
      axes = is_smaller(step, axes) ? step : *half;
    }
    const auto is_as_full = [&](const Axes& other) {
      return 1.25 * static_cast<double>(tensor.elements(other)) >= static_cast<double>(tensor.elements(axes));
    };
    if (std::ranges::none_of(shapes, is_as_full)) shapes.push_back(axes);
  }
  return shapes;
}

}  // namespace warpsmith
