#pragma once

#include <optional>
#include <span>

#include "harness/evaluation.hpp"
#include "harness/measure/counted_launch.hpp"

namespace warpsmith {

/// A launch as it would be after some change to its code.
struct WhatIf {
  const DeviceSpec& device;
  KernelInfo kernel;
  LaunchShape shape;
  emulator::LaunchCounters counted;
};

struct Mend {
  /// If the launch has this waste, takes it out of the counts and says what and where it was.
  std::optional<Hotspot> (*apply)(WhatIf&);

  /// A plain fault is worth knowing of even while something else hides it. The rest are only opportunities.
  bool is_plain_fault;
};

[[nodiscard]] std::span<const Mend> all_mends();

}  // namespace warpsmith
