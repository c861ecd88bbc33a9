#pragma once

#include <string>

#include "harness/evaluation.hpp"

namespace warpsmith::agents {

/// What the GPU holds, and which instructions it has and lacks, so that no call goes on code that it cannot run.
[[nodiscard]] std::string device_sheet(const DeviceName& device);

}  // namespace warpsmith::agents
