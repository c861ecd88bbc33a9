#include "harness/launch/launch_limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "harness/measure/occupancy.hpp"

namespace warpsmith {
namespace {

std::string describe_extent(Dim3 extent) { return fmt::format("({},{},{})", extent.x, extent.y, extent.z); }
bool has_zero(Dim3 extent) { return std::min({extent.x, extent.y, extent.z}) == 0; }

// Each of these gives a reason to refuse, or nothing.

std::string fault_of_extents(const KernelInfo& kernel, Dim3 grid, Dim3 block) {
  if (has_zero(grid) || has_zero(block)) return "no dimension may be 0";
  if (grid.x > INT_MAX || grid.y > 65535 || grid.z > 65535) return "a grid may be at most (2147483647,65535,65535)";
  if (block.x > 1024 || block.y > 1024 || block.z > 64 || block.count() > 1024) {
    return "a block may have at most 1024 threads, and 64 along z";
  }
  if (static_cast<int>(block.count()) <= kernel.max_threads) return "";
  return fmt::format("its __launch_bounds__ allow {} threads", kernel.max_threads);
}

std::string fault_of_cluster(const KernelInfo& kernel, const LaunchShape& shape, std::uint32_t largest) {
  const Dim3 cluster = shape.cluster;
  if (!has_zero(kernel.cluster) && cluster != kernel.cluster) {
    return fmt::format("its __cluster_dims__ are {}, not {}", describe_extent(kernel.cluster),
                       describe_extent(cluster));
  }
  if (has_zero(cluster)) return "no dimension of a cluster may be 0";
  if (std::max({cluster.x, cluster.y, cluster.z}) > largest || cluster.count() > largest) {
    if (largest == 1) return "this device has no clusters";
    return fmt::format("a cluster of {} has over {} blocks{}", describe_extent(cluster), largest,
                       largest == portable_cluster ? "; see cudaFuncAttributeNonPortableClusterSizeAllowed" : "");
  }
  if (shape.grid.x % cluster.x == 0 && shape.grid.y % cluster.y == 0 && shape.grid.z % cluster.z == 0) return "";
  return fmt::format("the grid is no multiple of its cluster of {}", describe_extent(cluster));
}

std::string fault_of_resources(const DeviceSpec& device, const KernelInfo& kernel, const LaunchShape& shape,
                               std::size_t shared_allowed) {
  const std::uint32_t shared = shape.dynamic_shared_bytes;
  if (shared > shared_allowed) {
    return fmt::format(
        "it asks for {} B of dynamic shared memory and is allowed {}; raise that with cudaFuncSetAttribute", shared,
        shared_allowed);
  }
  const Occupancy fit = occupancy(device, kernel, static_cast<int>(shape.block.count()), shared);
  if (fit.blocks_per_sm == 0) {
    return fmt::format("an SM has too little {} for {} registers a thread and {} B of shared memory",
                       fit.limit == "registers" ? "room in its registers" : fit.limit, kernel.registers,
                       kernel.static_shared_bytes + shared);
  }
  const auto resident = static_cast<std::uint64_t>(fit.blocks_per_sm) * device.sms;
  if (!shape.is_cooperative || shape.grid.count() <= resident) return "";
  return fmt::format("a cooperative launch must be resident all at once, and the {} holds {} such blocks", device.name,
                     resident);
}

}  // namespace

std::uint32_t KernelAllowance::largest_cluster(const DeviceSpec& device) const {
  if (device.compute_capability < 90) return 1;
  const bool allows_large = device.compute_capability < 110;
  return has_large_clusters && allows_large ? 2 * portable_cluster : portable_cluster;
}

void check_launch(const DeviceSpec& device, const KernelInfo& kernel, const LaunchShape& shape,
                  const KernelAllowance& allowed) {
  std::string fault = fault_of_extents(kernel, shape.grid, shape.block);
  if (fault.empty()) fault = fault_of_cluster(kernel, shape, allowed.largest_cluster(device));
  if (fault.empty()) fault = fault_of_resources(device, kernel, shape, allowed.dynamic_shared_bytes);
  if (fault.empty()) return;
  throw Rejection(Verdict::launch_error, fmt::format("cannot launch {} with grid {} and block {}: {}", kernel.name,
                                                     describe_extent(shape.grid), describe_extent(shape.block), fault));
}

}  // namespace warpsmith
