#pragma once

#include "harness/worker/worker_pool.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/settings.hpp"
#include "src/cluster/roster.hpp"

namespace warpsmith::cli {

/// Gives the options their `cluster`, if they name a server and have none yet. It connects on first use.
void attach_cluster(Options& options, Console& console, const std::stop_token& interrupt);

/// --nats-wait, or its default.
[[nodiscard]] Seconds cluster_wait(const Options& options);

/// As `choose_device`, but among a cluster's workers if the settings have one. There it waits for a first worker.
[[nodiscard]] DeviceChoice find_device(const Settings& settings, const std::string& device);

/// The workers of the settings' cluster that serve that device. Waits until there is one.
[[nodiscard]] std::vector<cluster::Presence> workers_for(const Settings& settings, const DeviceChoice& device);

/// The one place that decides where files are judged: in processes of this machine, or by a cluster's workers.
/// `task` is what `request` loaded, and `device` is what `announce_device` gave for these settings.
[[nodiscard]] std::unique_ptr<Evaluator> make_evaluator(const Settings& settings, const TaskRequest& request,
                                                        const Task& task, const DeviceChoice& device,
                                                        const PoolOptions& options);

/// With all of the settings' cores.
[[nodiscard]] std::unique_ptr<Evaluator> make_evaluator(const Settings& settings, const TaskRequest& request,
                                                        const Task& task, const DeviceChoice& device);

}  // namespace warpsmith::cli
