#pragma once

#include "harness/evaluation.hpp"
#include "harness/measure/device_spec.hpp"
#include "harness/measure/needed_work.hpp"

namespace warpsmith {

struct Task;

/// Sets the profile's bytes, FLOPs, roofline and speed of light, and reads nothing of it.
void set_speed_of_light(WorkloadProfile& profile, const Task& task, const DeviceSpec& device, const NeededWork& work);

}  // namespace warpsmith
