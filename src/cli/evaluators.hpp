#pragma once

#include "harness/worker/worker_pool.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/settings.hpp"

namespace warpsmith::cli {

/// Null without --nats. It connects on first use.
[[nodiscard]] std::shared_ptr<cluster::Client> make_cluster_client(const Invocation& invocation);

/// --nats-wait.
[[nodiscard]] Seconds cluster_patience(const Options& options);

/// As `choose_device`, but among a cluster's workers if the settings have one. There it waits for a first worker.
[[nodiscard]] DeviceChoice find_device(const Settings& settings, const std::string& device);

/// The one place that decides where files are judged: in processes of this machine, or by a cluster's workers.
/// `task` is what `request` loaded, and `device` is what `announce_device` gave for these settings.
[[nodiscard]] std::unique_ptr<Evaluator> make_evaluator(const Settings& settings, const TaskRequest& request,
                                                        const Task& task, const DeviceChoice& device,
                                                        const PoolOptions& options);

/// With all of the settings' cores.
[[nodiscard]] std::unique_ptr<Evaluator> make_evaluator(const Settings& settings, const TaskRequest& request,
                                                        const Task& task, const DeviceChoice& device);

}  // namespace warpsmith::cli
