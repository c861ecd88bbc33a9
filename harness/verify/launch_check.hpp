#pragma once

#include <map>
#include <set>
#include <string>

#include "harness/launch/device.hpp"
#include "harness/task/task.hpp"

namespace warpsmith {

/// Calls the launcher at the task's largest shapes with no kernel running, since those are too large to run, and throws
/// a Rejection if a launch would be refused. A launcher may keep a kernel for such sizes: for each one whose name is
/// not in `already_run`, the result has a shape that launches it, as small as could be found.
[[nodiscard]] std::map<std::string, Axes> check_largest_launches(const Task& task, const Program& program,
                                                                 const DeviceSpec& device,
                                                                 const std::set<std::string>& already_run);

[[nodiscard]] std::set<std::string> kernels_of(const LaunchPlan& plan);

}  // namespace warpsmith
