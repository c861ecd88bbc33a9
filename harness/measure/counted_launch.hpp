#pragma once

#include <vector>

#include "harness/emulator/counters.hpp"
#include "harness/launch/device.hpp"

namespace warpsmith {

struct CountedLaunch {
  const Launch* launch;
  emulator::LaunchCounters counted;
};

/// Pairs a plan's launches with the last of the emulator's records, which may start with those of earlier calls.
[[nodiscard]] inline std::vector<CountedLaunch> counted_launches(const LaunchPlan& plan,
                                                                 std::vector<emulator::LaunchCounters> records) {
  std::vector<CountedLaunch> launches;
  for (const Step& step : plan.steps) {
    if (const auto* launch = std::get_if<Launch>(&step.operation)) launches.push_back({launch, {}});
  }
  for (std::size_t i = 0; i < launches.size(); ++i) {
    launches[i].counted = std::move(records.at(records.size() - launches.size() + i));
  }
  return launches;
}

/// As above, with what misses this device's caches filled in, in the totals and by line.
[[nodiscard]] std::vector<CountedLaunch> counted_launches(const DeviceSpec& device, const LaunchPlan& plan,
                                                          std::vector<emulator::LaunchCounters> records,
                                                          bool cold_cache);

}  // namespace warpsmith
