#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace warpsmith {
struct DeviceSpec;
}

namespace warpsmith::emulator {

struct Grid;

/// The special registers that are the same for a whole launch. Each is a word.
inline constexpr auto launch_registers = std::to_array<std::string_view>({
    // clang-format off
    "%ntid.x", "%ntid.y", "%ntid.z",
    "%nctaid.x", "%nctaid.y", "%nctaid.z",
    "%cluster_nctaid.x", "%cluster_nctaid.y", "%cluster_nctaid.z",
    "%nclusterid.x", "%nclusterid.y", "%nclusterid.z",
    "%cluster_nctarank", "%is_explicit_cluster",
    "%dynamic_smem_size", "%total_smem_size", "%aggr_smem_size",
    "%nsmid", "%nwarpid",
    "%envreg1", "%envreg2",
    // clang-format on
});

inline constexpr std::size_t grid_workspace_bytes = 8;

/// Settles the launch's cluster size, clears its grid barrier, and fills the kernel's launch bank.
void prepare_launch(Grid& grid, const DeviceSpec& spec);

}  // namespace warpsmith::emulator
