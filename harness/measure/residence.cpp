#include "harness/measure/residence.hpp"

#include <algorithm>
#include <cmath>

#include "harness/emulator/launch_detail.hpp"
#include "harness/measure/architecture.hpp"
#include "harness/measure/occupancy.hpp"

namespace warpsmith {
namespace {

/// The driver sets aside the smallest of some sizes that holds the resident blocks' shared memory.
double carve_out_kib(const DeviceSpec& device, double needed_kib) {
  needed_kib = std::max(needed_kib, architecture_of(device).quirks.least_carve_out_kib);
  for (const double size : {0, 8, 16, 32, 64, 100, 132, 164, 196}) {
    if (size >= needed_kib && size <= device.shared_per_sm_kib) return size;
  }
  return device.shared_per_sm_kib;
}

double busy_share(const emulator::LaunchDetail& detail) {
  // Where blocks draw their work from a queue, the emulator lets the first take it all.
  if (detail.blocks_communicate || detail.heaviest_block == 0) return 1;
  return std::min(detail.mean_block.value_or(0) / detail.heaviest_block, 1.0);
}

}  // namespace

Residence::Residence(const DeviceSpec& device, const CountedLaunch& launch)
    : blocks(static_cast<double>(launch.launch->shape.grid.count())),
      scale(blocks / static_cast<double>(std::max<std::uint64_t>(launch.counted.blocks_run, 1))),
      busy_blocks(std::max(std::round(blocks * busy_share(detail_of(launch.counted))), 1.0)),
      warps(std::ceil(static_cast<double>(launch.launch->shape.block.count()) / 32)) {
  const LaunchShape& shape = launch.launch->shape;
  const KernelInfo& kernel = *launch.launch->kernel;
  room = std::max(
      occupancy(device, kernel, static_cast<int>(shape.block.count()), shape.dynamic_shared_bytes).blocks_per_sm, 1);
  per_sm = std::min(room, std::ceil(busy_blocks / device.sms));
  const double shared_kib =
      (kernel.static_shared_bytes + shape.dynamic_shared_bytes) / 1024.0 + device.shared_reserved_kib;
  l1_bytes =
      1024 * std::max(architecture_of(device).l1_and_shared_kib - carve_out_kib(device, room * shared_kib), 16.0);
}

double miss_chance(double bytes_between, double capacity_bytes) {
  return std::clamp(bytes_between / capacity_bytes - 0.5, 0.0, 1.0);
}

}  // namespace warpsmith
