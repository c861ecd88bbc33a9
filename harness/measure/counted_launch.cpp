#include "harness/measure/counted_launch.hpp"

namespace warpsmith {

std::vector<CountedLaunch> counted_launches(const DeviceSpec& /*device*/, const LaunchPlan& plan,
                                            std::vector<emulator::LaunchCounters> records, bool /*cold_cache*/) {
  return counted_launches(plan, std::move(records));
}

}  // namespace warpsmith
