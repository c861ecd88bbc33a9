#include "harness/verify/sizes/odd_shapes.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "harness/base/hash.hpp"
#include "harness/base/random.hpp"
#include "harness/task/relations.hpp"
#include "harness/verify/cases/shapes.hpp"

namespace warpsmith {
namespace {

constexpr int usual_walks = 64;
constexpr int walks_for_a_hash = 384;
constexpr std::int64_t steps_in_a_walk = 64;
constexpr double most_bytes = 1 << 20;
constexpr double most_bytes_in_the_corner = 10 << 20;
constexpr std::size_t most_odd_shapes = 12;

/// What happens more often, such as a path for whole vectors, the other cases meet anyway.
constexpr int rarity = 24;

class ShapeSweep {
 public:
  ShapeSweep(const Task& task, DryRuns& dry, std::uint64_t seed) : task_(task), dry_(dry), random_(seed) {}

  std::vector<Axes> run(int walks) {
    const std::size_t count = task_.axes.size();
    bool goes_on = count > 0;
    for (int i = 0; i < walks && goes_on; ++i) goes_on = walk(random_shape(i % count), i % count);
    // Conditions on several sizes are likeliest to hold together where all are large.
    for (std::size_t axis = 0; axis < count && count > 1 && goes_on; ++axis) {
      goes_on = walk(cut_down(shape_near(task_, INT32_MAX), std::nullopt, most_bytes_in_the_corner), axis);
    }
    std::vector<Sighting> rare;
    for (const auto& [oddity, sighting] : sightings_) {
      if (sighting.times == 1 || sighting.times * rarity < std::ssize(seen_)) rare.push_back(sighting);
    }
    std::ranges::stable_sort(rare, {}, &Sighting::times);
    std::vector<Axes> shapes;
    for (const Sighting& sighting : rare) {
      if (shapes.size() < most_odd_shapes && std::ranges::count(shapes, sighting.axes) == 0) {
        shapes.push_back(sighting.axes);
      }
    }
    return shapes;
  }

 private:
  /// A route, which of its figures stands out or none, and whether upward.
  using Oddity = std::tuple<Route, std::optional<std::size_t>, bool>;

  struct Sighting {
    Axes axes;
    int times = 0;
  };

  /// Half of the sizes are even over their range, since most shapes are large, and half over its logarithm.
  Axes random_shape(std::size_t focus) {
    Axes axes;
    for (const Axis& axis : task_.axes) {
      const auto most = static_cast<double>(axis.max);
      const double size = random_.below(2) == 0 ? most * random_.uniform() : std::pow(most, random_.uniform());
      axes.push_back({axis.name, axis.at_most(static_cast<std::int64_t>(size))});
    }
    return cut_down(legal_shape(task_, axes), focus, most_bytes);
  }

  [[nodiscard]] Axes cut_down(Axes axes, std::optional<std::size_t> focus, double bytes) const {
    while (const std::optional<Axes> smaller = smaller_case(task_, axes, focus)) {
      if (task_.footprint(axes) <= bytes) break;
      axes = *smaller;
    }
    return axes;
  }

  /// False if the launcher cannot be followed without its kernels.
  bool walk(Axes axes, std::size_t axis) {
    const Axis range = axis_at(task_, axis, axes);
    const std::int64_t last = std::min(range.max, axes[axis].value + steps_in_a_walk * range.multiple_of);
    axes[axis].value = range.at_most(last - steps_in_a_walk * range.multiple_of);
    std::vector<DryCall> calls;
    for (; axes[axis].value <= last && dry_.can_go_on(); axes[axis].value += range.multiple_of) {
      if (!range.allows(axes[axis].value)) continue;
      const Axes shape = legal_shape(task_, axes);
      if (!seen_.insert(describe(shape)).second) {
        calls.clear();
        continue;
      }
      calls.push_back(dry_.call(shape));
      const Route& route = calls.back().route;
      if (route.ending != Route::Ending::done) {
        note({route, std::nullopt, false}, shape);
        return false;
      }
      if (calls.size() > 2) compare(calls.end()[-3], calls.end()[-2], calls.back());
      if (calls.size() > 4) compare_steps(std::span(calls).last<5>());
      before_middle_ = middle_;
      middle_ = shape;
    }
    return dry_.can_go_on();
  }

  void compare(const DryCall& before, const DryCall& middle, const DryCall& after) {
    const auto is_like = [&](const DryCall& other) {
      return other.route == middle.route && other.figures.size() == middle.figures.size();
    };
    if (!is_like(before) && !is_like(after)) note({middle.route, std::nullopt, false}, middle_);
    if (!is_like(before) || !is_like(after)) return;
    for (std::size_t i = 0; i < middle.figures.size(); ++i) {
      const auto [low, high] = std::minmax(before.figures[i], after.figures[i]);
      const std::int64_t figure = middle.figures[i];
      if (figure < low || figure > high) note({middle.route, i, figure > high}, middle_);
    }
  }

  /// A figure that grows by equal steps may miss one and still lie between its neighbours.
  void compare_steps(std::span<const DryCall, 5> calls) {
    const auto is_like = [&](const DryCall& other) {
      return other.route == calls[0].route && other.figures.size() == calls[0].figures.size();
    };
    if (!std::ranges::all_of(calls, is_like)) return;
    for (std::size_t i = 0; i < calls[0].figures.size(); ++i) {
      const auto at = [&](std::size_t call) { return static_cast<std::uint64_t>(calls[call].figures[i]); };
      const std::uint64_t step = at(1) - at(0);
      const bool is_even = step != 0 && at(3) - at(1) == 2 * step && at(4) - at(3) == step;
      if (is_even && at(2) - at(1) != step) note({calls[2].route, i, false}, before_middle_);
    }
  }

  void note(const Oddity& oddity, const Axes& axes) {
    Sighting& sighting = sightings_[oddity];
    if (sighting.times++ == 0 || task_.footprint(axes) < task_.footprint(sighting.axes)) sighting.axes = axes;
  }

  const Task& task_;
  DryRuns& dry_;
  Random random_;
  Axes middle_;  ///< The shape before the current one.
  Axes before_middle_;
  std::set<std::string> seen_;
  std::map<Oddity, Sighting> sightings_;
};

}  // namespace

std::vector<Axes> odd_shapes(const Task& task, DryRuns& dry, std::uint64_t seed, bool hashes) {
  return ShapeSweep(task, dry, derive_seed(seed, "odd shapes")).run(hashes ? walks_for_a_hash : usual_walks);
}

}  // namespace warpsmith
