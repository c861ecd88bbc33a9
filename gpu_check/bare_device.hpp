#pragma once

#include <memory>

#include "harness/launch/device.hpp"

namespace warpsmith::gpu_check {

/// A card as NVIDIA's tools must see it. Allocations have their exact sizes, since a guard zone would hide an overrun
/// from memcheck, and CUPTI is left alone. `flush_cache` flushes the L2 before each launch, as timing does.
[[nodiscard]] std::unique_ptr<Device> open_bare_device(int index, bool flush_cache);

}  // namespace warpsmith::gpu_check
