#include "harness/emulator/run/launch_values.hpp"

#include <fmt/core.h>

#include <cstring>

#include "harness/emulator/run/warp.hpp"
#include "harness/measure/device_spec.hpp"

namespace warpsmith::emulator {
namespace {

using LaunchRegisters = std::array<std::uint32_t, launch_registers.size()>;

void settle_cluster(Grid& grid) {
  Dim3& cluster = grid.shape.cluster;
  const Dim3 blocks = grid.shape.grid;
  if (cluster == Dim3{}) cluster = grid.kernel.cluster;
  const auto refuse = [&](std::string_view why) {
    throw Rejection(Verdict::launch_error, fmt::format("cannot launch kernel `{}` in clusters of ({},{},{}): {}",
                                                       grid.name, cluster.x, cluster.y, cluster.z, why));
  };
  if (grid.kernel.cluster != Dim3{} && cluster != grid.kernel.cluster) refuse("its __cluster_dims__ differ");
  if (std::max({cluster.x, cluster.y, cluster.z}) > largest_cluster || cluster.count() - 1 >= largest_cluster) {
    refuse("a cluster has 1 to 16 blocks");
  }
  if (blocks.x % cluster.x != 0 || blocks.y % cluster.y != 0 || blocks.z % cluster.z != 0) {
    refuse("the grid is not a whole number of them");
  }
}

LaunchRegisters registers_of(const Grid& grid, const DeviceSpec& spec) {
  const auto& [blocks, threads, dynamic_bytes, cluster, is_cooperative] = grid.shape;
  const std::uint32_t all_bytes = dynamic_bytes + grid.kernel.static_shared_bytes;
  const Address workspace = is_cooperative ? grid.kernel.grid_workspace : 0;
  // clang-format off
  return {threads.x, threads.y, threads.z,
          blocks.x, blocks.y, blocks.z,
          cluster.x, cluster.y, cluster.z,
          blocks.x / cluster.x, blocks.y / cluster.y, blocks.z / cluster.z,
          static_cast<std::uint32_t>(cluster.count()), cluster.count() > 1 ? all_lanes : 0,
          dynamic_bytes, all_bytes, all_bytes,
          grid.sms, static_cast<std::uint32_t>(spec.max_warps_per_sm),
          static_cast<std::uint32_t>(workspace >> 32), static_cast<std::uint32_t>(workspace)};
  // clang-format on
}

}  // namespace

void prepare_launch(Grid& grid, const DeviceSpec& spec) {
  settle_cluster(grid);
  if (grid.kernel.grid_workspace != 0) {
    std::ranges::fill(grid.memory.range(grid.kernel.grid_workspace, grid_workspace_bytes), std::byte{});
  }
  const LaunchRegisters registers = registers_of(grid, spec);
  for (const LaunchValue& value : grid.kernel.launch_values) {
    const std::byte* from = value.is_parameter ? grid.parameters.data() : std::as_bytes(std::span(registers)).data();
    std::uint64_t bits = 0;
    std::memcpy(&bits, from + value.slot.offset, value.slot.bytes);
    const std::uint64_t sign = value.is_signed ? std::uint64_t{1} << (8 * value.slot.bytes - 1) : 0;
    grid.kernel.broadcast(value.row, (bits ^ sign) - sign);
  }
}

}  // namespace warpsmith::emulator
