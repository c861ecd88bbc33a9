#pragma once

#include <string>

#include "harness/measure/device_spec.hpp"
#include "harness/task/task.hpp"

namespace warpsmith::infer {

/// Where probes of a task's own file contradict the task, which a model wrote; empty if nowhere. A draft may be neither
/// too tight for the file, nor so loose or so narrow that it would hide a fault.
[[nodiscard]] std::string check_draft(const Task& task, const DeviceSpec& spec);

}  // namespace warpsmith::infer
