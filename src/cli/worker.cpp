// `worker`: judges files for other machines.

#include "src/cluster/worker.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "harness/base/confinement.hpp"
#include "harness/compile/toolchain_version.hpp"
#include "harness/compile/toolkit.hpp"
#include "harness/gpu/gpu.hpp"
#include "src/cli/judging.hpp"

namespace warpsmith::cli {
namespace {

/// A slot keeps to one card, and has its share of the cores.
std::vector<cluster::EvaluatorMaker> slots_on(const DeviceChoice& own, int jobs) {
  std::vector<std::optional<int>> cards{own.gpu};
  cards.insert(cards.end(), own.more_gpus.begin(), own.more_gpus.end());
  const int count = slots_for(own, jobs);
  std::vector<cluster::EvaluatorMaker> slots;
  slots.reserve(count);
  for (int slot = 0; slot < count; ++slot) {
    slots.emplace_back([card = cards[slot % cards.size()], cores = std::max(jobs / count, 1),
                        most_bytes = own.max_memory_bytes](const cluster::UnpackedTask& sent) {
      DeviceChoice device = sent.device;
      device.gpu = card;
      if (most_bytes) device.max_memory_bytes = std::min(*most_bytes, device.max_memory_bytes.value_or(*most_bytes));
      PoolOptions options = sent.options;
      options.jobs = cores;
      return std::make_unique<WorkerPool>(sent.request, sent.task, device, options);
    });
  }
  return slots;
}

Exit work_for_cluster(const Invocation& invocation, const std::optional<std::string>& max_idle) {
  const Options& options = invocation.options;
  Console& console = invocation.console;
  if (!options.cluster) throw InputError("a worker needs a server\nhelp: add --nats nats://HOST:4222");
  Settings settings = resolve_settings(options);
  settings.cluster.reset();  // The device is this machine's.
  const DeviceChoice device = announce_device(settings, console);
  // A machine that can judge nothing should say so now, and not to every job.
  static_cast<void>(host_compiler());
  if (const std::optional<std::string> gap = confinement_gap(); gap && !options.allow_unconfined) {
    throw EnvironmentError(*gap + "\nhelp: a worker runs the code of others; --allow-unconfined does so all the same");
  }
  const cluster::WorkerOptions how{.urls = *options.nats,
                                   .kind = device.gpu ? probe_gpus().names.at(*device.gpu) : cluster::emulator_kind,
                                   .nvrtc = toolchain_version(Way::fast),
                                   .nvcc = toolchain_version(Way::faithful),
                                   .slots = slots_on(device, settings.jobs),
                                   .permissions = {.rivals = options.rivals, .python = options.run_python},
                                   .patience = cluster_wait(options),
                                   .idle_limit = max_idle ? std::optional(parse_duration(*max_idle)) : std::nullopt,
                                   .tell = [&](const std::string& line) { console.progress(line); },
                                   .warn = [&](const std::string& line) { console.warn(line); }};
  const int answered = cluster::serve(how, invocation.interrupt);
  console.result({{"format", 1}, {"jobs_answered", answered}}, fmt::format("jobs answered: {}\n", answered));
  return invocation.interrupt.stop_requested() ? Exit::interrupted : Exit::done;
}

constexpr const char* worker_examples = R"(
Examples:
  warpsmith worker --nats nats://head:4222 --device gpu --max-idle 10m    on each machine with a GPU
  warpsmith optimize my.cu --nats nats://head:4222 --model PROVIDER/NAME  where the files and keys are

Credentials come from NATS_CREDS, NATS_TOKEN, or NATS_USER and NATS_PASSWORD; certificates from NATS_CA, NATS_CERT
and NATS_KEY. Ctrl-C or SIGTERM gives the running jobs back.)";

Action declare_worker(Flags& flags, Options& options) {
  const auto max_idle = std::make_shared<std::optional<std::string>>();
  flags.option("--max-idle", *max_idle, "TIME", "Exit after this long without a job");
  declare_allow_unconfined(flags, options);
  declare_judging(flags, options);
  return [max_idle](const Invocation& invocation) { return work_for_cluster(invocation, *max_idle); };
}

}  // namespace

const Command worker_command{"worker", "Judge files for other machines, through NATS", worker_examples, declare_worker};

}  // namespace warpsmith::cli
