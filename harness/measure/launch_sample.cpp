#include "harness/measure/launch_sample.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/emulator/observers/counting.hpp"
#include "harness/emulator/observers/locality.hpp"
#include "harness/measure/working_set.hpp"

namespace warpsmith {
namespace {

using emulator::LaunchCounters;

// In warp instructions, for all launches of a call together.
constexpr std::uint64_t most_instructions = 200'000'000;
constexpr std::uint64_t effort_for_edges = 20'000'000;  // And for the nearest neighbours.
constexpr std::uint64_t effort_for_more = 1'500'000;

constexpr std::uint64_t most_idle_instructions = 512;  // Of a warp.
constexpr std::uint64_t busy_over_idle = 16;
constexpr std::uint32_t longest_axis_with_edge = 200;  // On a longer one, the last blocks are too few to matter.
constexpr std::uint32_t few_blocks_along = 16;         // With fewer, an edge matters more than what neighbours share.
constexpr std::uint32_t most_scattered_pairs = 12;
constexpr std::uint32_t most_blocks_in_order = 16;

constexpr std::array dimensions{&Dim3::x, &Dim3::y, &Dim3::z};

/// A box of the grid whose blocks are taken to be alike, and those of them that ran.
struct Stratum {
  Dim3 start{0, 0, 0};
  Dim3 size;
  std::vector<LaunchCounters> runs;

  [[nodiscard]] Dim3 at(Dim3 within) const { return {start.x + within.x, start.y + within.y, start.z + within.z}; }
  [[nodiscard]] Dim3 middle() const { return at(emulator::middle_of(size)); }

  /// Points that spread evenly, by an additive recurrence. Each has its mirror image, so that a trend cancels.
  [[nodiscard]] Dim3 scattered(std::uint32_t number, bool is_mirrored) const {
    constexpr std::array<std::uint32_t, 3> steps{0xd1b54a33, 0xabc98389, 0x8cb92ba7};
    Dim3 within;
    for (std::size_t i = 0; i < dimensions.size(); ++i) {
      const auto place = static_cast<std::uint32_t>(std::uint64_t{(number + 1) * steps[i]} * size.*dimensions[i] >> 32);
      within.*dimensions[i] = is_mirrored ? size.*dimensions[i] - 1 - place : place;
    }
    return at(within);
  }

  /// Gives up all that lies from `length` on along an axis.
  [[nodiscard]] Stratum split_off(std::uint32_t Dim3::*axis, std::uint32_t length) {
    Stratum rest{start, size};
    rest.start.*axis += length;
    rest.size.*axis -= length;
    size.*axis = length;
    return rest;
  }
};

/// Counters that are rounded once, at the end.
class WeightedSum {
 public:
  void add(const emulator::Counters& part, double weight) {
    for (std::size_t i = 0; i < sums_.size(); ++i) sums_[i] += weight * static_cast<double>(part.*named_[i].member);
  }

  [[nodiscard]] emulator::Counters rounded() const {
    emulator::Counters counters;
    for (std::size_t i = 0; i < sums_.size(); ++i) counters.*named_[i].member = std::llround(sums_[i]);
    return counters;
  }

 private:
  std::span<const emulator::NamedCounter> named_ = emulator::named_counters();
  std::vector<double> sums_ = std::vector<double>(named_.size());
};

/// Its unit is the cluster, which in most launches is one block.
class LaunchSampler {
 public:
  LaunchSampler(emulator::Emulator& emulator, const Launch& launch, std::uint64_t launches, std::uint64_t& left)
      : emulator_(emulator), launch_(launch), launches_(launches), left_(left) {
    const LaunchShape& shape = launch.shape;
    for (const auto axis : dimensions) inner_.size.*axis = shape.grid.*axis / shape.cluster.*axis;
  }

  LaunchCounters sample_independent() {
    trim_idle_blocks();
    std::vector<Stratum> edges = split_off_edges();
    const Dim3 middle = inner_.middle();
    inner_.runs.push_back(count(middle));
    each_ = spent_;

    std::vector<Dim3> neighbours = emulator::neighbours_of(middle, inner_.size);
    const auto row = std::ranges::find_if(neighbours, [&](Dim3 place) { return place.x > middle.x + 1; });
    const std::vector<Dim3> further(row, neighbours.end());
    neighbours.erase(row, neighbours.end());
    if (!edges.empty() && few_blocks_along * edges[0].size.count() > inner_.size.count())
      count_edge(edges[0], 2 * effort_for_edges);
    count_neighbours(neighbours, effort_for_edges);
    for (Stratum& edge : edges) count_edge(edge, effort_for_edges);
    for (std::uint32_t pair = 0; pair < most_scattered_pairs && 2 * pair + 1 < inner_.size.count(); ++pair) {
      if (!affords(effort_for_more + (pair == 0 ? effort_for_more : 0))) break;
      for (const bool is_mirrored : {false, true}) inner_.runs.push_back(count(inner_.scattered(pair, is_mirrored)));
      if (pair == 0) count_neighbours(further, effort_for_more);
    }

    auto inner_units = static_cast<double>(inner_.size.count());
    for (const Stratum& edge : edges) inner_units += edge.runs.empty() ? static_cast<double>(edge.size.count()) : 0;
    add_runs(inner_.runs, inner_units);
    for (const Stratum& edge : edges) add_runs(edge.runs, static_cast<double>(edge.size.count()));
    for (const Stratum& idle : idle_) add_runs(idle.runs, static_cast<double>(idle.size.count()));
    return finish();
  }

  /// Blocks that may wait for those before them, or draw their work from a queue, must run in order.
  LaunchCounters sample_in_order() {
    const std::uint64_t units = inner_.size.count();
    do {
      inner_.runs.push_back(count(emulator::place_of(inner_.runs.size(), inner_.size)));
      each_ = spent_ - before_last_;
    } while (inner_.runs.size() < std::min<std::uint64_t>(units, most_blocks_in_order) &&
             (inner_.runs.size() < 2 || affords(2 * effort_for_more)));
    // The first may be special, and may have emptied the queue.
    const std::span<const LaunchCounters> runs = inner_.runs;
    add_runs(runs.first(1), 1);
    add_runs(runs.subspan(1), static_cast<double>(units - 1));
    return finish();
  }

 private:
  [[nodiscard]] bool affords(std::uint64_t effort) const { return spent_ + each_ <= effort / launches_; }

  /// Empty if it takes more instructions than the limit.
  std::optional<LaunchCounters> run(Dim3 unit, std::uint64_t limit, bool counts) {
    const LaunchShape& shape = launch_.shape;
    const Dim3 block{unit.x * shape.cluster.x, unit.y * shape.cluster.y, unit.z * shape.cluster.z};
    emulator::Settings& settings = emulator_.settings();
    settings.choose_blocks = [number = emulator::number_of(block, shape.grid)](const LaunchShape&) {
      return std::vector{number};
    };
    settings.instruction_budget = limit;
    settings.count = counts;
    try {
      emulator_.launch(launch_);
    } catch (const Rejection& rejection) {
      if (rejection.finding.verdict != Verdict::timeout) throw;
      return std::nullopt;
    }
    return std::move(emulator_.take_counters().back());
  }

  LaunchCounters count(Dim3 unit) {
    std::optional<LaunchCounters> counted = run(unit, left_, true);
    if (!counted) {
      throw Rejection(
          Verdict::unsupported,
          fmt::format("the blocks of kernel `{}` are too long to sample: a few take over {} million warp instructions",
                      launch_.kernel->name, most_instructions / 1'000'000));
    }
    left_ = emulator_.settings().instruction_budget;
    // Lines that requests touch, and arithmetic on halves, cost the emulator more than other instructions.
    before_last_ = spent_;
    spent_ +=
        emulator::work_of(counted->total) + 2 * (counted->total.global_wavefronts + counted->total.fp16_instructions);
    for (const auto& [address, operations] : detail_of(*counted).atomics) {
      Atomics& seen = atomics_[address];
      seen = {seen.operations + operations, seen.units + 1};
    }
    ++units_counted_;
    return std::move(*counted);
  }

  void count_edge(Stratum& edge, std::uint64_t effort) {
    if (edge.runs.empty() && affords(effort)) edge.runs.push_back(count(edge.middle()));
  }

  /// They only show what is shared, and stand for no others.
  void count_neighbours(const std::vector<Dim3>& places, std::uint64_t effort) {
    for (const Dim3 place : places) {
      if (affords(effort)) detail_.add(detail_of(count(place)), 0);
    }
  }

  /// A grid may be far larger than its work, so that most blocks only fail a test. Bisection finds where those begin.
  void trim_idle_blocks() {
    const std::uint64_t warps = emulator::warps_in(launch_.shape.block) * launch_.shape.cluster.count();
    std::uint64_t limit = warps * most_idle_instructions;
    const auto is_idle = [&](Dim3 unit) { return run(unit, limit, false).has_value(); };
    const Dim3 extent = inner_.size;
    if (extent.count() == 1 || !is_idle({extent.x - 1, extent.y - 1, extent.z - 1})) return;
    if (const auto first = run({0, 0, 0}, busy_over_idle * limit, false))
      limit = first->total.warp_instructions / busy_over_idle;
    for (const auto axis : dimensions) {
      Dim3 unit{0, 0, 0};
      std::uint32_t busy = 0;
      std::uint32_t idle = unit.*axis = extent.*axis - 1;
      if (idle == 0 || !is_idle(unit)) continue;
      while (idle - busy > 1) {
        unit.*axis = busy + (idle - busy) / 2;
        (is_idle(unit) ? idle : busy) = unit.*axis;
      }
      idle_.push_back(inner_.split_off(axis, idle));
    }
    for (Stratum& idle : idle_) {
      for (const bool is_mirrored : {false, true}) idle.runs.push_back(count(idle.scattered(0, is_mirrored)));
    }
    spent_ = 0;
  }

  /// The last blocks along an axis may be partly empty. The shortest axis comes first, since it has most of those.
  std::vector<Stratum> split_off_edges() {
    std::array by_length = dimensions;
    std::ranges::stable_sort(by_length, {}, [&](auto axis) { return inner_.size.*axis; });
    std::vector<Stratum> edges;
    for (const auto axis : by_length) {
      const std::uint32_t length = inner_.size.*axis;
      if (length > 1 && length <= longest_axis_with_edge) edges.push_back(inner_.split_off(axis, length - 1));
    }
    return edges;
  }

  void add_runs(std::span<const LaunchCounters> runs, double units) {
    for (const LaunchCounters& one : runs) {
      const double weight = units / static_cast<double>(runs.size());
      for (const auto& [line, own] : one.by_line) lines_[line].add(own, weight);
      whole_.block_load_sectors += std::llround(weight * static_cast<double>(one.block_load_sectors));
      whole_.longest_float_chain = std::max(whole_.longest_float_chain, one.longest_float_chain);
      detail_.add(detail_of(one), weight);
    }
  }

  LaunchCounters finish() {
    const LaunchShape& shape = launch_.shape;
    whole_.blocks_run = shape.grid.count();
    for (const auto& [line, sum] : lines_) whole_.total += whole_.by_line[line] = sum.rounded();
    for (const WorkingSet& set : working_sets(detail_, shape.grid)) {
      (set.is_stored ? whole_.distinct_store_sectors : whole_.distinct_load_sectors) += std::llround(set.whole);
    }
    const double all_over_counted =
        static_cast<double>(shape.grid.count()) / static_cast<double>(shape.cluster.count() * units_counted_);
    for (const auto& [address, seen] : atomics_) {
      const bool is_common = seen.units > 1 && 2 * seen.units > units_counted_;
      const double operations = static_cast<double>(seen.operations) * (is_common ? all_over_counted : 1);
      whole_.hottest_atomic = std::max<std::uint64_t>(whole_.hottest_atomic, std::llround(operations));
    }
    whole_.detail = std::make_shared<const emulator::LaunchDetail>(std::move(detail_));
    return std::move(whole_);
  }

  /// On one address.
  struct Atomics {
    std::uint64_t operations = 0;
    std::uint64_t units = 0;
  };

  emulator::Emulator& emulator_;
  const Launch& launch_;
  std::uint64_t launches_;
  std::uint64_t& left_;  ///< Of `most_instructions`.
  Stratum inner_;
  std::vector<Stratum> idle_;
  std::uint64_t spent_ = 0;
  std::uint64_t before_last_ = 0;
  std::uint64_t each_ = 0;  ///< What the next unit is expected to cost.
  std::uint64_t units_counted_ = 0;
  std::map<Address, Atomics> atomics_;
  std::map<int, WeightedSum> lines_;
  LaunchCounters whole_;
  emulator::LaunchDetail detail_;
};

}  // namespace

std::vector<LaunchCounters> sample_launches(emulator::Emulator& emulator, const std::vector<CountedLaunch>& launches) {
  std::vector<LaunchCounters> counts;
  std::uint64_t left = most_instructions;
  for (const CountedLaunch& each : launches) {
    LaunchSampler sampler(emulator, *each.launch, launches.size(), left);
    counts.push_back(detail_of(each.counted).blocks_communicate ? sampler.sample_in_order()
                                                                : sampler.sample_independent());
  }
  return counts;
}

}  // namespace warpsmith
