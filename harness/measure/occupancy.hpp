#pragma once

#include <string>

#include "harness/compile/program.hpp"
#include "harness/measure/device_spec.hpp"

namespace warpsmith {

struct Occupancy {
  int blocks_per_sm = 0;  ///< 0 if a block does not fit.
  std::string limit;      ///< "registers", "shared memory", "warps" or "blocks".
};

[[nodiscard]] Occupancy occupancy(const DeviceSpec& device, const KernelInfo& kernel, int threads,
                                  std::size_t dynamic_shared_bytes);

}  // namespace warpsmith
