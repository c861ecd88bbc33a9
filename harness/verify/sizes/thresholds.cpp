#include "harness/verify/sizes/thresholds.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "harness/task/relations.hpp"
#include "harness/verify/cases/shapes.hpp"

namespace warpsmith {
namespace {

enum class Change : std::uint8_t { kernels, launches, blocks, full_grid };

/// By Change. A block that follows a row's length changes at every warp.
constexpr std::array<std::size_t, 4> most_shapes{40, 8, 12, 3};

constexpr std::int64_t few_tiles = 64;

Change change_between(const Route& below, const Route& above) {
  if (below.ending != above.ending || below.kernels != above.kernels) return Change::kernels;
  return below.launches != above.launches ? Change::launches : Change::blocks;
}

template <class Holds>
Axes halved_while(const Task& task, Axes axes, std::optional<std::size_t> fixed, Holds holds) {
  for (bool shrinking = true; std::exchange(shrinking, false);) {
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const Axes smaller = with_size(task, axes, i, halved(task.axes[i], axes[i].value));
      if (i == fixed || axes[i].value <= few_tiles || !is_smaller(smaller, axes) || !holds(smaller)) continue;
      axes = smaller;
      shrinking = true;
    }
  }
  return axes;
}

class ThresholdSearch {
 public:
  ThresholdSearch(const Task& task, DryRuns& dry, double memory_bytes)
      : task_(task), dry_(dry), memory_bytes_(memory_bytes) {}

  std::vector<Axes> run() {
    // The cheapest first, since a change is looked into only once.
    std::vector<Axes> bases{shape_near(task_, 3), shape_near(task_, few_tiles)};
    for (const Workload& workload : task_.workloads) bases.push_back(workload.axes);
    for (const Axes& base : bases) {
      for (std::size_t axis = 0; axis < base.size(); ++axis) {
        // Kernels for sizes that nothing divides are often others, with thresholds of their own.
        for (const bool is_ragged : {false, true}) climb(base, axis, is_ragged);
      }
    }
    std::vector<Axes> shapes;
    for (const std::vector<Axes>& some : found_) shapes.insert(shapes.end(), some.begin(), some.end());
    return shapes;
  }

 private:
  struct Point {
    Axes axes;
    Route route;
    std::uint64_t grid = 0;
  };

  Point point_at(Axes axes, std::size_t axis, std::int64_t size) {
    axes = with_size(task_, axes, axis, size);
    const auto [known, is_new] = points_.try_emplace(describe(axes), Point{axes, {Route::Ending::unknown}});
    if (is_new && dry_.can_go_on() && task_.footprint(axes) <= memory_bytes_) {
      const DryCall call = dry_.call(axes);
      known->second = {axes, call.route, call.largest_grid};
    }
    return known->second;
  }

  void climb(const Axes& base, std::size_t axis, bool is_ragged) {
    const Axis range = axis_at(task_, axis, base);
    std::vector<Point> rungs{point_at(base, axis, range.min)};
    for (std::int64_t size = 2; rungs.back().axes[axis].value < range.at_most(range.max) && size / 4 <= range.max;
         size *= 2) {
      Point next = point_at(base, axis, size + (is_ragged ? range.multiple_of : 0));
      if (next.route.ending == Route::Ending::unknown) break;
      if (next.axes == rungs.back().axes) continue;
      bisect(rungs.back(), next, axis);
      rungs.push_back(std::move(next));
    }
    if (!is_ragged) note_full_grid(rungs, axis);
  }

  void bisect(const Point& below, const Point& above, std::size_t axis) {
    const bool is_known = below.route.ending != Route::Ending::unknown && above.route.ending != Route::Ending::unknown;
    const Change change = change_between(below.route, above.route);
    if (!is_known || below.route == above.route || is_full(change) || met_.contains({axis, below.route, above.route})) {
      return;
    }
    const std::int64_t low = below.axes[axis].value;
    const std::int64_t high = above.axes[axis].value;
    Point middle = point_at(below.axes, axis, low + (high - low) / 2);
    const auto is_between = [&] { return middle.axes[axis].value > low && middle.axes[axis].value < high; };
    if (!is_between()) middle = point_at(below.axes, axis, high - 1);
    if (!is_between()) {
      note(change, below, above, axis);
    } else {
      bisect(below, middle, axis);
      bisect(middle, above, axis);
    }
  }

  void note(Change change, const Point& below, const Point& above, std::size_t axis) {
    met_.insert({axis, below.route, above.route});
    const auto route_at = [&](const Axes& axes, const Point& side) {
      return point_at(axes, axis, side.axes[axis].value).route;
    };
    Axes axes = halved_while(task_, below.axes, axis, [&](const Axes& smaller) {
      return route_at(smaller, below) == below.route && route_at(smaller, above) == above.route;
    });
    add(change, axes);
    add(change, with_size(task_, axes, axis, above.axes[axis].value));
  }

  /// From there on, a block has to come round again.
  void note_full_grid(const std::vector<Point>& rungs, std::size_t axis) {
    const auto full = std::ranges::find(rungs, rungs.back().grid, &Point::grid);
    if (full == rungs.begin() || rungs.end() - full < 2 || !capped_axes_.insert(axis).second) return;
    add(Change::full_grid, point_at(full->axes, axis, 2 * full->axes[axis].value + task_.axes[axis].multiple_of).axes);
  }

  [[nodiscard]] bool is_full(Change change) const {
    return found_.at(static_cast<std::size_t>(change)).size() >= most_shapes.at(static_cast<std::size_t>(change));
  }

  void add(Change change, const Axes& axes) {
    const auto holds = [&](const std::vector<Axes>& some) { return std::ranges::count(some, axes) > 0; };
    if (std::ranges::none_of(found_, holds)) found_.at(static_cast<std::size_t>(change)).push_back(axes);
  }

  const Task& task_;
  DryRuns& dry_;
  double memory_bytes_;
  std::map<std::string, Point> points_;
  std::set<std::tuple<std::size_t, Route, Route>> met_;
  std::set<std::size_t> capped_axes_;
  std::array<std::vector<Axes>, most_shapes.size()> found_;
};

}  // namespace

std::vector<Axes> threshold_shapes(const Task& task, DryRuns& dry, double memory_bytes) {
  return ThresholdSearch(task, dry, memory_bytes).run();
}

Axes smallest_shape_for(const Task& task, DryRuns& dry, Axes axes, const std::string& kernel) {
  return halved_while(task, std::move(axes), {}, [&](const Axes& smaller) {
    return dry.can_go_on() && dry.call(smaller).route.kernels.contains(kernel);
  });
}

}  // namespace warpsmith
