// simulated_worker URL KIND SLOTS JOURNAL [broken]: a real cluster worker around an evaluator that only pretends.
//
// A job's source starts with the seconds that it takes, if any, or with "die". The journal gets a line at each start
// and end: the event, the first line of the source, the process, and the seconds on the machine's steady clock.

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "harness/base/hash.hpp"
#include "harness/base/pause.hpp"
#include "src/cluster/worker.hpp"

namespace warpsmith::cluster {
namespace {

class SimulatedEvaluator : public Evaluator {
 public:
  SimulatedEvaluator(const std::vector<std::string>& arguments, const Task& task)
      : kind_(arguments.at(1)), journal_(arguments.at(3)), is_broken_(arguments.size() > 4), task_(task) {}

  std::optional<Evaluation> evaluate(const Job& job, std::stop_token stop) override {
    note("start", job);
    if (is_broken_) throw EnvironmentError("the disk is full");
    if (job.source.starts_with("die")) kill(getpid(), SIGKILL);
    const bool is_done = pause(Seconds(std::strtod(job.source.c_str(), nullptr)), stop);
    note(is_done ? "end" : "stop", job);
    if (!is_done) return std::nullopt;
    const Axes& axes = task_.workloads.at(0).axes;
    return Evaluation{.device = {"gpu", kind_},
                      .checks = {"none"},
                      .printed = job.source,
                      .code_hash = content_hash({task_.baseline.text}),
                      .source_hash = content_hash({job.source}),
                      .workloads = {{.axes = axes,
                                     .declared_axes = axes,
                                     .time = Modelled{9},
                                     .baseline_time = Modelled{9},
                                     .speed_of_light_us = 1}},
                      .speedup = Speedup()};
  }

  [[nodiscard]] int slots() const override { return 1; }

 private:
  void note(const char* event, const Job& job) const {
    std::ofstream(journal_, std::ios::app)
        << fmt::format("{}\t{}\t{}\t{:.4f}\n", event, job.source.substr(0, job.source.find('\n')), getpid(),
                       Seconds(Clock::now().time_since_epoch()).count());
  }

  std::string kind_;
  Path journal_;
  bool is_broken_;
  const Task& task_;
};

}  // namespace
}  // namespace warpsmith::cluster

int main(int argc, char** argv) {
  using namespace warpsmith::cluster;
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const std::stop_source stop;
  std::thread([signals, stop] {
    int received = 0;
    sigwait(&signals, &received);
    stop.request_stop();
  }).detach();

  const std::vector<std::string> arguments(argv + 1, argv + argc);
  WorkerOptions options{.urls = arguments.at(0), .kind = arguments.at(1)};
  options.slots.assign(std::stoul(arguments.at(2)), [&](const UnpackedTask& sent) {
    return std::make_unique<SimulatedEvaluator>(arguments, sent.task);
  });
  serve(options, stop.get_token());
}
