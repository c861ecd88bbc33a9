#pragma once

#include "harness/launch/device.hpp"

namespace warpsmith {

/// Throws a `launch_error` at `line` for whatever the CUDA runtime would refuse.
void check_launch(const DeviceSpec& device, const KernelInfo& kernel, const LaunchShape& shape,
                  std::size_t dynamic_shared_allowed, int line);

}  // namespace warpsmith
