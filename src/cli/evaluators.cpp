#include "src/cli/evaluators.hpp"

#include "harness/base/text.hpp"
#include "src/cluster/remote_evaluator.hpp"

namespace warpsmith::cli {
namespace {

/// NAME of gpu:NAME. An index, as a saved case holds, means nothing on other machines.
std::string gpu_name_in(const std::string& device) {
  const std::string name = device.starts_with("gpu:") ? device.substr(4) : "";
  const bool is_index = name.size() <= 2 && name.find_first_not_of("0123456789") == std::string::npos;
  return is_index ? "" : name;
}

std::string kind_of_gpu(cluster::Client& client, const std::string& device) {
  std::optional<std::string> kind = client.kind_named(gpu_name_in(device), device == "auto");
  if (!kind) throw Interrupted();
  return std::move(*kind);
}

std::string kind_for(const Settings& settings, const DeviceChoice& device) {
  return device.gpu ? kind_of_gpu(*settings.cluster, settings.device) : cluster::emulator_kind;
}

}  // namespace

void attach_cluster(Options& options, Console& console, const std::stop_token& interrupt) {
  if (!options.nats || options.cluster || lower_case(*options.nats) == "none") return;
  options.cluster = std::make_shared<cluster::Client>(cluster::ClientOptions{
      *options.nats, cluster_wait(options), [&console](const std::string& line) { console.progress(line); },
      [&console](const std::string& line) { console.warn(line); }, interrupt});
}

Seconds cluster_wait(const Options& options) {
  return options.nats_wait ? parse_duration(*options.nats_wait) : cluster::ClientOptions().patience;
}

DeviceChoice find_device(const Settings& settings, const std::string& device) {
  const std::string kind = device.substr(0, device.find(':'));
  if (!settings.cluster || (kind != "gpu" && device != "auto")) return choose_device(device);
  return kind_of_gpu(*settings.cluster, device) == cluster::emulator_kind ? DeviceChoice() : DeviceChoice{.gpu = 0};
}

std::vector<cluster::Presence> workers_for(const Settings& settings, const DeviceChoice& device) {
  std::vector<cluster::Presence> workers = settings.cluster->await_workers(kind_for(settings, device));
  if (workers.empty()) throw Interrupted();
  return workers;
}

std::unique_ptr<Evaluator> make_evaluator(const Settings& settings, const TaskRequest& request, const Task& task,
                                          const DeviceChoice& device, const PoolOptions& options) {
  if (!settings.cluster) return std::make_unique<WorkerPool>(request, task, device, options);
  return std::make_unique<cluster::RemoteEvaluator>(settings.cluster, kind_for(settings, device), request, task, device,
                                                    options);
}

std::unique_ptr<Evaluator> make_evaluator(const Settings& settings, const TaskRequest& request, const Task& task,
                                          const DeviceChoice& device) {
  return make_evaluator(settings, request, task, device, {.jobs = settings.jobs});
}

}  // namespace warpsmith::cli
