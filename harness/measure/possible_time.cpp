#include "harness/measure/possible_time.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace warpsmith {
namespace {

constexpr double margin = 2;

/// No card's L2 cache is this many times as fast as its memory.
constexpr double cache_advantage = 8;

double least_time_us(const WorkloadProfile& profile, const DeviceSpec& device, bool cold_cache) {
  const double moved = std::min(profile.bytes, value_named(profile.counters, "global_bytes_requested").value_or(0));
  // Results may stay in the cache, and if it is warm the inputs may have been there.
  const double cached = device.l2_mib * 0x1p20 * (cold_cache ? 1 : 2);
  return std::max(moved - cached, moved / cache_advantage) / device.dram_gb_per_s * 1e-3 / margin;
}

}  // namespace

void check_time_is_possible(WorkloadProfile& profile, const DeviceSpec& device, bool cold_cache,
                            std::vector<std::string>& warnings) {
  const double least = least_time_us(profile, device, cold_cache);
  if (time_us(profile.time) >= least) return;
  const std::string claim =
      fmt::format("{} {} is less than the {} that the {} needs to move the data", describe(profile.time),
                  basis_of(profile.time), describe(Modelled{least}), device.name);
  if (std::holds_alternative<Modelled>(profile.time)) {
    profile.time = Modelled{least};
    profile.baseline_time = Modelled{std::max(time_us(profile.baseline_time), least)};
    warnings.push_back("A time of " + claim + ", and was raised to that.");
  } else if (time_us(profile.baseline_time) < least) {
    warnings.push_back("A time of " + claim + ". So is the baseline's: do not trust either.");
  } else {
    throw Rejection(Verdict::rule_violation, "a time of " + claim + ", so the timed runs cannot have done the work");
  }
}

}  // namespace warpsmith
