#include "harness/launch/launch_limits.hpp"

#include <fmt/core.h>

#include <climits>

#include "harness/base/finding.hpp"
#include "harness/measure/occupancy.hpp"

namespace warpsmith {

void check_launch(const DeviceSpec& device, const KernelInfo& kernel, const LaunchShape& shape,
                  std::size_t dynamic_shared_allowed, int line) {
  const auto& [grid, block, shared, cluster, is_cooperative] = shape;
  const auto refuse = [&](const std::string& reason) {
    throw Rejection(
        Verdict::launch_error,
        fmt::format("cannot launch {} with grid ({},{},{}) and block ({},{},{}): {}", kernel.name, shape.grid.x,
                    shape.grid.y, shape.grid.z, shape.block.x, shape.block.y, shape.block.z, reason),
        line);
  };
  if (grid.x == 0 || grid.y == 0 || grid.z == 0 || block.x == 0 || block.y == 0 || block.z == 0) {
    refuse("no dimension may be 0");
  }
  if (grid.x > INT_MAX || grid.y > 65535 || grid.z > 65535) refuse("a grid may be at most (2147483647,65535,65535)");
  if (block.x > 1024 || block.y > 1024 || block.z > 64 || block.count() > 1024) {
    refuse("a block may have at most 1024 threads, and 64 along z");
  }
  const int threads = static_cast<int>(block.count());
  if (threads > kernel.max_threads) refuse(fmt::format("its __launch_bounds__ allow {} threads", kernel.max_threads));
  if (shared > dynamic_shared_allowed) {
    refuse(
        fmt::format("it asks for {} B of dynamic shared memory and is allowed {}; raise that with cudaFuncSetAttribute",
                    shared, dynamic_shared_allowed));
  }
  if (const Occupancy fit = occupancy(device, kernel, threads, shared); fit.blocks_per_sm == 0) {
    refuse(fmt::format("an SM has too little {} for {} registers a thread and {} B of shared memory",
                       fit.limit == "registers" ? "room in its registers" : fit.limit, kernel.registers,
                       kernel.static_shared_bytes + shared));
  }
}

}  // namespace warpsmith
