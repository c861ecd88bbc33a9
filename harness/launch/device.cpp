#include "harness/launch/device.hpp"

#include <bit>

#include "harness/measure/occupancy.hpp"

namespace warpsmith {

std::variant<Fill, Copy> Rows::operator[](std::size_t row) const {
  if (const auto* fill = std::get_if<Fill>(&first)) {
    return Fill{{fill->to.address + row * to_pitch, fill->to.bytes}, fill->value};
  }
  const auto& copy = std::get<Copy>(first);
  return Copy{{copy.to.address + row * to_pitch, copy.to.bytes}, copy.from + row * from_pitch};
}

void Device::repeat(const Rows& rows) {
  for (std::size_t i = 0; i < rows.count; ++i) {
    const std::variant<Fill, Copy> row = rows[i];
    if (const auto* bytes = std::get_if<Fill>(&row)) fill(*bytes);
    if (const auto* bytes = std::get_if<Copy>(&row)) copy(*bytes);
  }
}

TensorMapBytes Device::encode(const TensorMap& map) { return std::bit_cast<TensorMapBytes>(map); }

std::uint64_t Device::resident_clusters(const Launch& launch) {
  const LaunchShape& shape = launch.shape;
  const Occupancy fit =
      occupancy(spec(), *launch.kernel, static_cast<int>(shape.block.count()), shape.dynamic_shared_bytes);
  return static_cast<std::uint64_t>(fit.blocks_per_sm) * spec().sms / shape.cluster.count();
}

}  // namespace warpsmith
