#include "harness/measure/counted_launch.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numbers>

#include "harness/measure/architecture.hpp"
#include "harness/measure/residence.hpp"
#include "harness/measure/working_set.hpp"

namespace warpsmith {
namespace {

using emulator::Counters;
using emulator::Ratio;
using emulator::Reuse;
using emulator::sector_bytes;

/// What earlier launches have left in L2.
class L2Contents {
 public:
  explicit L2Contents(double bytes) : bytes_(bytes) {}

  /// The share of a set that a launch finds there, if it touches this much in all.
  [[nodiscard]] double share_of(const WorkingSet& set, double own_bytes) const {
    double between = own_bytes / 2;
    for (const WorkingSet& earlier : recent_) {
      const bool overlaps = earlier.first < set.last && set.first < earlier.last;
      between += sector_bytes * earlier.whole / (overlaps ? 2 : 1);
      if (overlaps) return std::min(earlier.whole / set.whole, 1.0) * (1 - miss_chance(between, bytes_));
    }
    return 0;
  }

  void add(const std::vector<WorkingSet>& sets) {
    constexpr std::size_t most_remembered = 64;
    for (const WorkingSet& set : sets) {
      std::erase_if(recent_,
                    [&](const WorkingSet& earlier) { return set.first <= earlier.first && earlier.last <= set.last; });
      recent_.push_front(set);
    }
    recent_.resize(std::min(recent_.size(), most_remembered));
  }

 private:
  double bytes_;
  std::deque<WorkingSet> recent_;  ///< The latest first.
};

/// Of the sectors that a line loads again, those that a cache of this size has lost.
double lost_sectors(const Reuse& reuse, double capacity_bytes) {
  double lost = 0;
  double bytes_between = 1.2 * emulator::line_bytes;
  for (const double sectors : reuse.by_distance) {
    lost += sectors * miss_chance(bytes_between, capacity_bytes);
    bytes_between *= std::numbers::sqrt2;
  }
  return std::min(lost, reuse.sectors - reuse.first);
}

/// One launch's way through L1 and L2. Reuse within a block comes from simulating its touches, and reuse between
/// blocks from their working sets.
class CacheModel {
 public:
  CacheModel(const DeviceSpec& device, const CountedLaunch& launch)
      : residence_(device, launch),
        sets_(working_sets(detail_of(launch.counted), launch.launch->shape.grid)),
        wave_(std::min(residence_.per_sm * device.sms, residence_.blocks)),
        l2_bytes_(device.l2_mib * (1 << 20) * architecture_of(device).usable_l2) {}

  [[nodiscard]] const std::vector<WorkingSet>& sets() const { return sets_; }

  void fill(emulator::LaunchCounters& counted, const L2Contents& contents, bool stores_may_stay) const {
    const double fetched = static_cast<double>(counted.distinct_load_sectors) * dram_factor(false, &contents);
    const double written =
        static_cast<double>(counted.distinct_store_sectors) * dram_factor(true, stores_may_stay ? &contents : nullptr);
    const auto& reuse = detail_of(counted).reuse;
    const auto reuse_at = [&](int line) {
      const auto found = reuse.find(line);
      return found != reuse.end() && found->second.sectors > 0 ? found->second : Reuse{.sectors = 1, .first = 1};
    };
    double first_loads = 0;
    for (const auto& [line, own] : counted.by_line) {
      if (own.global_load_sectors == 0) continue;
      const Reuse seen = reuse_at(line);
      first_loads += static_cast<double>(own.global_load_sectors) * seen.first / seen.sectors;
    }
    const auto stores = static_cast<double>(counted.total.global_store_sectors + counted.total.global_atomic_sectors);
    for (auto& [line, own] : counted.by_line) {
      if (own.global_load_sectors > 0) fill_loads(own, reuse_at(line), Ratio{fetched, first_loads}.value_or(0));
      const auto stored = static_cast<double>(own.global_store_sectors + own.global_atomic_sectors);
      own.dram_store_sectors = std::llround(stored * std::min(Ratio{written, stores}.value_or(0), 1.0));
    }
    counted.total.l2_load_sectors = counted.total.dram_load_sectors = counted.total.dram_store_sectors = 0;
    for (const auto& [line, own] : counted.by_line) {
      counted.total.l2_load_sectors += own.l2_load_sectors;
      counted.total.dram_load_sectors += own.dram_load_sectors;
      counted.total.dram_store_sectors += own.dram_store_sectors;
    }
  }

 private:
  [[nodiscard]] double bytes_of(double blocks) const {
    double sectors = 0;
    for (const WorkingSet& set : sets_) sectors += set.of_blocks(blocks);
    return sector_bytes * sectors;
  }

  /// How many consecutive blocks touch no more than this.
  [[nodiscard]] double blocks_within(double bytes) const {
    double low = 1;
    double high = residence_.blocks;
    if (bytes_of(high) <= bytes) return high;
    while (high > 1.02 * low) {
      const double middle = std::sqrt(low * high);
      (bytes_of(middle) <= bytes ? low : high) = middle;
    }
    return low;
  }

  /// An LRU cache misses as fast as the working set grows, at the length of run that fills it. Blocks that run
  /// together keep roughly in step, so they share their loads even where those do not fit.
  [[nodiscard]] double missed_sectors(const WorkingSet& set, double window) const {
    const double start = std::min(window, residence_.blocks / 1.25);
    const double per_block = window < wave_ ? set.of_blocks(wave_) / wave_
                                            : (set.of_blocks(1.25 * start) - set.of_blocks(start)) / (0.25 * start);
    return window >= residence_.blocks ? set.whole : std::max(per_block * residence_.busy_blocks, set.whole);
  }

  /// How often each distinct sector goes to or from DRAM.
  [[nodiscard]] double dram_factor(bool of_stores, const L2Contents* contents) const {
    Ratio factor;
    for (const double share : {2.0 / 3, 1.0, 4.0 / 3}) {
      const double window = blocks_within(share * l2_bytes_);
      for (const WorkingSet& set : sets_) {
        if (set.is_stored != of_stores) continue;
        const double found = contents != nullptr ? contents->share_of(set, bytes_of(residence_.blocks)) : 0;
        factor = {factor.part + missed_sectors(set, window) - found * set.whole, factor.whole + set.whole};
      }
    }
    return factor.value_or(1);
  }

  /// Of what a block loads for the first time, the share that other blocks have left in its SM's L1.
  [[nodiscard]] double share_left_in_l1() const {
    Ratio common;
    for (const WorkingSet& set : sets_) {
      if (!set.is_stored)
        common = {common.part + (set.is_common_to_all() ? set.per_block : 0), common.whole + set.per_block};
    }
    const double later_blocks = 1 - std::min(wave_ / residence_.per_sm / residence_.busy_blocks, 1.0);
    return common.value_or(0) * later_blocks * (1 - miss_chance(bytes_of(1), residence_.l1_bytes));
  }

  void fill_loads(Counters& line, const Reuse& reuse, double first_from_dram) const {
    const double cached = 1 - Ratio{reuse.uncached, reuse.sectors - reuse.first}.value_or(0);
    const double past_l1 = reuse.first * (1 - cached * share_left_in_l1()) + reuse.uncached +
                           cached * lost_sectors(reuse, residence_.l1_bytes / residence_.per_sm);
    const double own_l2 = l2_bytes_ * Ratio{bytes_of(1), bytes_of(wave_)}.value_or(1);
    const double past_l2 = reuse.first * first_from_dram + lost_sectors(reuse, own_l2) * std::min(first_from_dram, 1.0);
    const double scale = static_cast<double>(line.global_load_sectors) / reuse.sectors;
    line.dram_load_sectors = std::llround(scale * std::min(past_l2, reuse.sectors));
    line.l2_load_sectors = std::max<std::uint64_t>(std::llround(scale * past_l1), line.dram_load_sectors);
  }

  Residence residence_;
  std::vector<WorkingSet> sets_;
  double wave_;  ///< The blocks that run at one time.
  double l2_bytes_;
};

}  // namespace

std::vector<CountedLaunch> counted_launches(const DeviceSpec& device, const LaunchPlan& plan,
                                            std::vector<emulator::LaunchCounters> records, bool cold_cache) {
  std::vector<CountedLaunch> launches = counted_launches(plan, std::move(records));
  std::vector<CacheModel> models;
  models.reserve(launches.size());
  L2Contents contents(device.l2_mib * (1 << 20) * architecture_of(device).usable_l2);
  for (const CountedLaunch& launch : launches) {
    const CacheModel& model = models.emplace_back(device, launch);
    // A warm cache holds what the call before has left.
    if (!cold_cache) contents.add(model.sets());
  }
  for (std::size_t i = 0; i < launches.size(); ++i) {
    models[i].fill(launches[i].counted, contents, !cold_cache);
    contents.add(models[i].sets());
  }
  return launches;
}

}  // namespace warpsmith
