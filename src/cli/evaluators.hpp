#pragma once

#include "harness/worker/worker_pool.hpp"
#include "src/cli/settings.hpp"

namespace warpsmith::cli {

/// The one place that decides where files are judged: in processes of this machine, or by a cluster's workers.
/// `task` is what `request` loaded, and `device` is what `announce_device` gave for these settings.
[[nodiscard]] std::unique_ptr<Evaluator> make_evaluator(const Settings& settings, const TaskRequest& request,
                                                        const Task& task, const DeviceChoice& device,
                                                        const PoolOptions& options);

/// With all of the settings' cores.
[[nodiscard]] std::unique_ptr<Evaluator> make_evaluator(const Settings& settings, const TaskRequest& request,
                                                        const Task& task, const DeviceChoice& device);

}  // namespace warpsmith::cli
