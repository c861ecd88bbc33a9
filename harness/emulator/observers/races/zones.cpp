#include "harness/emulator/observers/races/zones.hpp"

namespace warpsmith::emulator::races {

SharedZones::SharedZones(const Grid& grid) {
  // Dynamic shared memory comes last.
  std::vector<std::uint32_t> edges{0};
  for (const SharedVariable& variable : std::span(grid.kernel.shared).subspan(2)) edges.push_back(variable.offset);
  if (grid.shape.dynamic_shared_bytes > 0) edges.push_back(grid.kernel.shared[1].offset);
  const std::uint32_t bytes = shared_bytes_of(grid);

  const auto zones_needed = [&](std::uint32_t size) {
    std::uint32_t count = 0;
    for (std::size_t i = 0; i < edges.size(); ++i) {
      count += ((i + 1 < edges.size() ? edges[i + 1] : bytes) - edges[i] + size - 1) / size;
    }
    return count;
  };
  std::uint32_t zone_bytes = 1;
  while (zone_bytes < bytes && zones_needed(zone_bytes) > zone_count) zone_bytes *= 2;

  std::uint32_t all_bits = zone_bytes;
  for (const std::uint32_t edge : edges) all_bits |= edge;
  shift_ = std::countr_zero(all_bits);
  zones_.resize((bytes >> shift_) + 1);

  // With more variables than zones, the last ones share one.
  unsigned zone = 0;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const std::uint32_t end = i + 1 < edges.size() ? edges[i + 1] : bytes + 1;
    for (std::uint32_t start = edges[i]; start < end; start += zone_bytes, ++zone) {
      const std::uint32_t last = std::min(start + zone_bytes, end) - 1;
      std::fill(&zones_[start >> shift_], &zones_[last >> shift_] + 1, std::min(zone, zone_count - 1));
    }
  }
}

}  // namespace warpsmith::emulator::races
