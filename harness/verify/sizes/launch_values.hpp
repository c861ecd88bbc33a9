#pragma once

#include <vector>

#include "harness/emulator/ptx/syntax.hpp"
#include "harness/launch/device.hpp"

namespace warpsmith {

/// What the first thread of a launch's last block computes from the arguments and the launch's shape alone, read from
/// the top of the kernel to its end as if it had no branches. One kernel always gives as many values, in one order.
/// They only hint at where to look, so an instruction that is not plain arithmetic is left out.
[[nodiscard]] std::vector<std::int64_t> launch_values(const emulator::ptx::Unit& unit, const Launch& launch);

}  // namespace warpsmith
