#pragma once

#include <mutex>
#include <set>

#include "harness/emulator/observers/races/access_log.hpp"
#include "harness/emulator/run/warp.hpp"

namespace warpsmith::emulator::races {

/// What is known of a race beyond its two accesses.
struct Circumstances {
  Space space = Space::global;
  std::uint64_t earlier_block = 0;
  std::uint64_t later_block = 0;
  std::string_view lack;  ///< What is missing, if the accesses do not tell.
};

/// Turns races into findings, for one launch. Its methods throw, unless the settings accept races at that place.
class Reporter {
 public:
  explicit Reporter(const Grid& grid) : grid_(grid) {}

  void report(const Race& race, const Circumstances& circumstances);

  /// For an mbarrier that the later thread uses, though it may not have been initialised yet.
  void report_early_use(const Race& race, const Circumstances& circumstances);

  /// For the later thread's access to the shared memory of the earlier block, which does not wait for it.
  void report_late_visit(const Race& race, const Circumstances& circumstances);

 private:
  void send(const Race& race, const Circumstances& circumstances, const std::string& what);

  const Grid& grid_;
  std::mutex mutex_;
  std::set<std::string> accepted_;
};

}  // namespace warpsmith::emulator::races
