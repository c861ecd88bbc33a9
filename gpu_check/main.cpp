#include <fmt/core.h>
#include <sched.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <thread>

#include "gpu_check/plan.hpp"
#include "gpu_check/probes.hpp"
#include "harness/base/error.hpp"
#include "harness/base/finding.hpp"

namespace warpsmith::gpu_check {
namespace {

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

Path default_output() {
  const char* folder = std::getenv("OUT");
  return Path(folder == nullptr ? "" : folder) / "gpu-check.json";
}

/// Must be called before any other thread starts.
std::stop_token stop_on_signal() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const std::stop_source source;
  std::thread([signals, source] {
    int number = 0;
    sigwait(&signals, &number);
    source.request_stop();
  }).detach();
  return source.get_token();
}

int check(Options options, Seconds budget, const Path& output) {
  const Clock::time_point deadline = deadline_after(budget);
  const std::stop_token stop = stop_on_signal();
  const TemporaryFolder scratch;
  options.scratch = std::filesystem::absolute(scratch.path());
  // The user's settings, lessons and kept ceilings neither steer the checks nor gain from them.
  const char* home = std::getenv("WARPSMITH_HOME");
  const Path state = home != nullptr && *home != 0 ? std::filesystem::absolute(home) : options.scratch / "home";
  setenv("WARPSMITH_HOME", state.c_str(), 1);

  Report report(std::filesystem::absolute(output), budget);
  const std::vector<Phase> opening{card_phase(options, report)};
  const std::vector<Phase> phases = check_phases(options);
  expect_all(opening, report);
  expect_all(phases, report);
  run_phases(opening, deadline, stop, report);
  if (report.has_card()) run_phases(phases, deadline, stop, report);
  report.finish();
  fmt::print("\n{}", report.table());
  if (stop.stop_requested()) return 130;
  if (!report.has_card()) return 3;
  return report.count(Status::failed) > 0 ? 1 : 0;
}

int run(int argc, char** argv) {
  if (argc == 4 && argv[1] == probe_argument) {
    write_file(std::filesystem::absolute(argv[3]), json_text(run_probe(Json::parse(read_file(argv[2])))));
    return 0;
  }
  Options options{.jobs = usable_cores()};
  double seconds = 465;  // Leaves room in eight minutes for starting and ending.
  std::string output = default_output();
  CLI::App app("Checks warpsmith against a real GPU, ncu and compute-sanitizer. See docs/gpu-check.md.", "gpu-check");
  app.set_version_flag("--version", WARPSMITH_VERSION);
  app.add_option("-o,--output", output, "Where the JSON goes; by default gpu-check.json in $OUT, or here");
  app.add_option("--max-time", seconds, "The time budget, such as 90s or 10m")
      ->transform(CLI::AsNumberWithUnit(std::map<std::string, double>{{"s", 1}, {"m", 60}, {"h", 3600}}))
      ->check(CLI::Range(1.0, 1e6))
      ->capture_default_str();
  app.add_option("--gpu", options.gpu, "Which card")->check(CLI::Range(0, 1023));
  app.add_option("--jobs", options.jobs, "Processor cores to use")->check(CLI::Range(1, 4096));
  app.add_option("--check", options.checks, "Only these checks, such as outputs,ncu")->delimiter(',');
  app.add_option("--subject", options.subjects, "Only these tasks and test kernels")->delimiter(',');
  app.add_option("--max-bytes", options.max_bytes, "Scale workloads down to this size, such as 64MiB")
      ->transform(CLI::AsSizeValue(false));
  app.add_option("--max-tunings", options.max_tunings, "For each search")->check(CLI::Range(1, 100000));
  app.add_option("--ncu", options.ncu, "Where ncu is, if not on PATH or in the toolkit");
  app.add_option("--compute-sanitizer", options.sanitizer, "The same for compute-sanitizer");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return check(options, Seconds(seconds), output);
}

}  // namespace
}  // namespace warpsmith::gpu_check

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  try {
    return warpsmith::gpu_check::run(argc, argv);
  } catch (const warpsmith::Rejection& rejection) {
    fmt::print(stderr, "{}: {}\n", name_of(rejection.finding.verdict), rejection.what());
    return 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return dynamic_cast<const warpsmith::InputError*>(&error) != nullptr ? 2 : 3;
  }
}
