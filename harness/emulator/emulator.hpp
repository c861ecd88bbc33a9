#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include "harness/base/finding.hpp"
#include "harness/emulator/counters.hpp"
#include "harness/launch/device.hpp"

namespace warpsmith::emulator {

class Checker;

struct Settings {
  int threads = 1;  ///< Host threads that share a launch's blocks.

  /// Warp instructions left for all further launches together. Running out is a `timeout`.
  std::uint64_t instruction_budget = std::numeric_limits<std::uint64_t>::max();

  /// Run only this many blocks of a launch, evenly spread, first and last included. Counters cover those run.
  std::uint64_t max_blocks = std::numeric_limits<std::uint64_t>::max();

  /// If set, names the blocks of each launch to run, by number, in the order to run them. It overrides max_blocks.
  std::function<std::vector<std::uint64_t>(const LaunchShape&)> choose_blocks;

  /// Off, only the two instruction counts, flops, blocks_run and longest_float_chain are kept, which is faster.
  bool count = false;

  /// Look for races in shared and global memory.
  bool check_races = false;

  /// Look for values never written that reach an output, an address or a branch. Set it before memory is spoiled.
  bool check_unwritten = false;

  /// The allocations that must hold no such value when a call ends.
  std::vector<Address> outputs;

  /// The allocations that nothing may store to, not even the value that is there.
  std::vector<Address> inputs;

  /// Picks one of the orders in which a GPU may run threads. With 0, blocks and warps go by their numbers.
  std::uint64_t schedule = 0;

  /// Asked, from any host thread, about each finding after which a kernel can go on. True lets it.
  std::function<bool(const Finding&)> accepts;

  /// The caller's own, beside the emulator's.
  std::vector<Checker*> extra_checkers;

  /// Use no vector instructions beyond the build's own, in modules loaded from now on. Results are the same.
  bool portable = false;

  /// Decode for a Shadow, in modules loaded from now on. They run only with one among the `extra_checkers`.
  bool for_shadow = false;
};

/// Runs PTX on the host, and checks it as it goes. New memory reads as zero and costs nothing until touched.
class Emulator : public Device {
 public:
  [[nodiscard]] virtual Settings& settings() = 0;

  /// One entry for each launch since the last call.
  [[nodiscard]] virtual std::vector<LaunchCounters> take_counters() = 0;

  /// What kernels have printed since the last call, up to 1 MiB.
  [[nodiscard]] virtual std::string take_printed() = 0;

  /// The checks made on every launch, as results list them: "bounds", "alignment" and so on.
  [[nodiscard]] virtual std::vector<std::string> checks() const = 0;
};

[[nodiscard]] std::unique_ptr<Emulator> make_emulator(DeviceSpec spec);

}  // namespace warpsmith::emulator
