#include "src/cli/evaluators.hpp"

#include "harness/base/text.hpp"
#include "src/cluster/remote_evaluator.hpp"

namespace warpsmith::cli {
namespace {

/// NAME of gpu:NAME. An index, as a saved case holds, means nothing on other machines.
std::string gpu_name_in(const std::string& device) {
  const std::string name = lower_case(device).starts_with("gpu:") ? device.substr(4) : "";
  const bool is_index = name.size() <= 2 && name.find_first_not_of("0123456789") == std::string::npos;
  return is_index ? "" : name;
}

std::string kind_of_gpu(cluster::Client& client, const std::string& device) {
  std::optional<std::string> kind = client.kind_named(gpu_name_in(device), lower_case(device) == "auto");
  if (!kind) throw Interrupted();
  return std::move(*kind);
}

}  // namespace

std::shared_ptr<cluster::Client> make_cluster_client(const Invocation& invocation) {
  const Options& options = invocation.options;
  if (!options.nats) {
    if (options.nats_wait) throw InputError("--nats-wait is for use with --nats URL");
    return nullptr;
  }
  Console& console = invocation.console;
  return std::make_shared<cluster::Client>(cluster::ClientOptions{
      *options.nats, cluster_patience(options), [&console](const std::string& line) { console.progress(line); },
      [&console](const std::string& line) { console.warn(line); }, invocation.interrupt});
}

Seconds cluster_patience(const Options& options) {
  return options.nats_wait ? parse_duration(*options.nats_wait) : cluster::ClientOptions().patience;
}

DeviceChoice find_device(const Settings& settings, const std::string& device) {
  const std::string kind = lower_case(device.substr(0, device.find(':')));
  if (!settings.cluster || (kind != "gpu" && lower_case(device) != "auto")) return choose_device(device);
  return kind_of_gpu(*settings.cluster, device) == cluster::emulator_kind ? DeviceChoice() : DeviceChoice{.gpu = 0};
}

std::unique_ptr<Evaluator> make_evaluator(const Settings& settings, const TaskRequest& request, const Task& task,
                                          const DeviceChoice& device, const PoolOptions& options) {
  if (!settings.cluster) return std::make_unique<WorkerPool>(request, task, device, options);
  const std::string kind = device.gpu ? kind_of_gpu(*settings.cluster, settings.device) : cluster::emulator_kind;
  return std::make_unique<cluster::RemoteEvaluator>(settings.cluster, kind, request, task, device, options);
}

std::unique_ptr<Evaluator> make_evaluator(const Settings& settings, const TaskRequest& request, const Task& task,
                                          const DeviceChoice& device) {
  return make_evaluator(settings, request, task, device, {.jobs = settings.jobs});
}

}  // namespace warpsmith::cli
