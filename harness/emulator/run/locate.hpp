#pragma once

#include "harness/emulator/run/regions.hpp"

/// The quick way from a warp's addresses to the host's: one check for all lanes, through their Spread.
namespace warpsmith::emulator {

/// Offsets are 32 bits wide, so in a larger allocation they count from 2 GiB before the first lane's address.
[[nodiscard]] inline std::uint64_t skipped_bytes(std::uint64_t first_offset) {
  constexpr std::uint64_t reach = std::uint64_t{1} << 31;
  return first_offset > reach ? (first_offset - reach) & ~std::uint64_t{4095} : 0;
}

inline void set_region(Access& access, const Warp& warp, const Region& region, std::uint64_t skipped) {
  access.space = region.space;
  access.owner = region.owner;
  access.host = region.host + skipped;
  access.origin = region.origin + skipped;
  access.lane_stride = is_per_thread(region.space) ? warp.local_stride : 0;
}

/// Whether the lanes' addresses lie to each other as they did when the spread was measured.
template <class T>
[[nodiscard]] inline bool still_has(const Spread& spread, const Instruction& instruction, const T* base, Mask lanes) {
  if (spread.lanes != lanes) return false;
  if (instruction.keeps_spread || (lanes & (lanes - 1)) == 0) return true;
  const T first = base[first_lane(lanes)];
  const auto mismatch = [&](unsigned lane) { return (base[lane] - first) ^ static_cast<T>(spread.distances[lane]); };
  T any = 0;
  if (lanes == all_lanes) {
    for (unsigned lane = 0; lane < warp_size; ++lane) any |= mismatch(lane);
  } else {
    for (unsigned lane = 0; lane < warp_size; ++lane) any |= choose(lanes, lane, mismatch(lane), T{0});
  }
  return any == 0;
}

/// False unless one region holds the accesses of all the lanes, and allows them.
template <Space space, class T>
[[nodiscard]] inline bool locate_together(Warp& warp, Access& access, const T* base, const Spread& spread) {
  const std::uint32_t bytes = access.instruction.bytes;
  const Address address = (base[first_lane(access.lanes)] + access.instruction.immediate) & ~T{0};
  const Region region = region_of(warp, space, address);
  const bool is_sound =
      region.holds(address + spread.lowest, std::uint64_t{bytes} + (spread.highest - spread.lowest)) &&
      ((address | spread.all_bits) & (bytes - 1)) == 0 && permits(region.space, access.kind);
  if (!is_sound) return false;
  const std::uint64_t skipped = space == Space::shared ? 0 : skipped_bytes(address - region.origin);
  set_region(access, warp, region, skipped);
  access.offsets = {static_cast<std::uint32_t>(address - region.origin - skipped), &spread};
  return true;
}

}  // namespace warpsmith::emulator
