// cluster_load [WORKERS [SECONDS]]: how busy one client keeps that many worker processes, whose evaluations only
// sleep for a second. One thread for each worker sends its next job when its last is answered, as a search does.

#include <fmt/core.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <latch>

#include "harness/task/task_file.hpp"
#include "src/cluster/remote_evaluator.hpp"
#include "tests/simulated_cluster/simulated_cluster.hpp"

namespace warpsmith::cluster {
namespace {

double seconds_now() { return Seconds(Clock::now().time_since_epoch()).count(); }

double processor_seconds() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto seconds = [](const timeval& time) { return time.tv_sec + time.tv_usec / 1e6; };
  return seconds(usage.ru_utime) + seconds(usage.ru_stime);
}

int measure(std::size_t workers, double seconds) {
  SimulatedCluster cluster;
  cluster.start_server();
  for (std::size_t i = 0; i < workers; ++i) cluster.add_worker(emulator_kind);
  const auto client = std::make_shared<Client>(ClientOptions{cluster.url()});
  if (!eventually([&] { return client->roster().workers().size() == workers; })) {
    throw EnvironmentError("not all workers started");
  }
  const TaskRequest request{find_task("softmax")};
  const Task task = load_task(request);
  RemoteEvaluator remote(client, emulator_kind, request, task, {}, {});

  double start = 0;
  std::latch go(1);
  std::atomic<std::size_t> answered = 0;
  std::vector<std::jthread> lanes(remote.slots());
  for (std::jthread& lane : lanes) {
    lane = std::jthread([&] {
      go.wait();
      while (seconds_now() < start + seconds) answered += remote.evaluate({"1\n" + task.baseline.text}, {}) ? 1 : 0;
    });
  }
  // From before the first job, so that sending the task to every worker counts against us.
  const double processor_at_start = processor_seconds();
  start = seconds_now();
  go.count_down();
  lanes.clear();

  // Only the second that was asked for counts as work, however late a worker woke from it.
  double busy = 0;
  const std::vector<SimulatedCluster::Event> starts = cluster.events("start");
  for (const auto& event : starts) busy += std::clamp(start + seconds - event.time, 0.0, 1.0);
  const double share = busy / (workers * seconds);
  fmt::print("{} workers, {:g} s: {:.1f}% busy; {} jobs started, {} answered; the client took {:.2f} ms of CPU a job\n",
             workers, seconds, 100 * share, starts.size(), answered.load(),
             1e3 * (processor_seconds() - processor_at_start) / answered);
  return share > 0.9 && starts.size() == answered ? 0 : 1;
}

}  // namespace
}  // namespace warpsmith::cluster

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  try {
    return warpsmith::cluster::measure(argc > 1 ? std::stoul(argv[1]) : 200, argc > 2 ? std::stod(argv[2]) : 30);
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 2;
  }
}
