#pragma once

#include "harness/launch/device.hpp"

namespace warpsmith {

/// The blocks that a cluster may have unasked.
inline constexpr std::uint32_t portable_cluster = 8;

/// What a launcher has set with cudaFuncSetAttribute.
struct KernelAllowance {
  std::size_t dynamic_shared_bytes = 0;
  bool has_large_clusters = false;

  /// In blocks.
  [[nodiscard]] std::uint32_t largest_cluster(const DeviceSpec& device) const;
};

/// Throws a `launch_error` for whatever the CUDA runtime would refuse.
void check_launch(const DeviceSpec& device, const KernelInfo& kernel, const LaunchShape& shape,
                  const KernelAllowance& allowed);

}  // namespace warpsmith
