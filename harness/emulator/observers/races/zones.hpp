#pragma once

#include "harness/emulator/run/warp.hpp"

namespace warpsmith::emulator::races {

using Zones = std::uint64_t;  ///< A bit for each coarse part of memory. Accesses with none in common are apart.
inline constexpr unsigned zone_count = 64;

/// Cuts a launch's shared memory into zones. Each variable starts one of its own, since reads are cheap to watch only
/// in a zone that nothing writes.
class SharedZones {
 public:
  explicit SharedZones(const Grid& grid);

  /// Of the bytes at these offsets and all between. The first may be negative, and the last past the end.
  [[nodiscard]] Zones between(std::int64_t first, std::int64_t last) const {
    const std::uint8_t low = zones_[std::max<std::int64_t>(first, 0) >> shift_];
    const std::uint8_t high = zones_[std::min<std::size_t>(last >> shift_, zones_.size() - 1)];
    return (Zones{2} << high) - (Zones{1} << low);
  }

 private:
  int shift_ = 0;
  std::vector<std::uint8_t> zones_;  ///< By offset, shifted. They never fall.
};

}  // namespace warpsmith::emulator::races
