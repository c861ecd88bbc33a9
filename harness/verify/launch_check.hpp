#pragma once

#include "harness/compile/program.hpp"
#include "harness/measure/device_spec.hpp"
#include "harness/task/task.hpp"

namespace warpsmith {

/// Calls the launcher at the task's largest shapes with no kernel running, and throws a Rejection if a launch would be
/// refused. Those shapes are too large to run, and a grid limit is passed only there.
void check_largest_launches(const Task& task, const Program& program, const DeviceSpec& device);

}  // namespace warpsmith
