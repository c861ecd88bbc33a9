// The emulator's speed with every checker on, as ratios taken in one run. docs/emulator-speed.md reads the tables.

#include <fmt/core.h>
#include <malloc.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <fstream>

#include "benchmarks/emulator_speed/contenders.hpp"
#include "harness/compile/nvrtc.hpp"

namespace warpsmith::speed {
namespace {

constexpr double megabyte = 1e6;

emulator::Settings every_check(int threads = 1) {
  return {.threads = threads, .check_races = true, .check_unwritten = true};
}

struct Run {
  Timing timing;
  std::uint64_t thread_instructions = 0;
  std::vector<float> answer;
};

class GeometricMean {
 public:
  double add(double ratio) {
    logarithms_ += std::log(ratio);
    ++count_;
    return ratio;
  }
  [[nodiscard]] double value() const { return std::exp(logarithms_ / count_); }

 private:
  double logarithms_ = 0;
  int count_ = 0;
};

/// A field of /proc/self/status that is in KiB, in bytes.
double process_bytes(std::string_view field) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != field) {
  }
  double kib = 0;
  status >> kib;
  return kib * 1024;
}

class Benchmark {
 public:
  explicit Benchmark(const std::vector<std::string>& names) {
    const NvrtcOutput compiled = run_nvrtc({.source = cuda_source(), .options = {"-arch=compute_90", "-lineinfo"}});
    if (!compiled.succeeded) throw std::runtime_error(compiled.log);
    code_.ptx = compiled.ptx;
    std::ranges::copy_if(jobs(), std::back_inserter(jobs_), [&](const Job& job) {
      return names.empty() || std::ranges::find(names, job.name) != names.end();
    });
  }

  [[nodiscard]] bool against_loops() const {
    fmt::print("\nAgainst a plain scalar loop, in CPU time\n{:<12} {:>5} {:>8} {:>10} {:>10} {:>10} {:>10} {:>8}\n", "",
               "n", "loop ms", "unchecked", "races", "all checks", "G instr/s", "ratio");
    GeometricMean mean;
    for (const Job& job : jobs_) {
      Problem problem(job, job.usual_n);
      const double loop = time_best([&] { problem.run_loop(); }).cpu;
      const double unchecked = emulate(problem, {}).timing.cpu;
      const double races = emulate(problem, {.check_races = true}).timing.cpu;
      const Run checked = emulate(problem, every_check());
      const double seconds = checked.timing.cpu;
      fmt::print("{:<12} {:>5} {:>8.2f} {:>10.2f} {:>10.2f} {:>10.2f} {:>10.2f} {:>8.1f}\n", job.name, problem.n,
                 loop * 1e3, unchecked * 1e3, races * 1e3, seconds * 1e3,
                 static_cast<double>(checked.thread_instructions) / seconds / 1e9, mean.add(seconds / loop));
    }
    return conclude(fmt::format("{:.1f} times as slow in geometric mean; at most 10", mean.value()),
                    mean.value() <= 10);
  }

  [[nodiscard]] bool against_oclgrind() const {
    fmt::print("\nAgainst Oclgrind with --data-races, in CPU time\n");
    if (!has_oclgrind()) {
      fmt::print("Skipped: oclgrind-kernel is not on PATH. Debian's package is `oclgrind`.\n");
      return true;
    }
    fmt::print("{:<12} {:>5} {:>12} {:>12} {:>8}\n", "", "n", "Oclgrind ms", "emulator ms", "ratio");
    GeometricMean mean;
    for (const Job& job : jobs_) {
      const Problem problem(job, job.oclgrind_n);
      const double theirs = time_oclgrind(problem);
      const double ours = emulate(problem, every_check()).timing.cpu;
      fmt::print("{:<12} {:>5} {:>12.0f} {:>12.2f} {:>8.0f}\n", job.name, problem.n, theirs * 1e3, ours * 1e3,
                 mean.add(theirs / ours));
    }
    return conclude(fmt::format("{:.0f} times as fast in geometric mean; at least 200", mean.value()),
                    mean.value() >= 200);
  }

  [[nodiscard]] bool on_two_cores() const {
    fmt::print("\nOn two cores, in wall time, which needs an idle machine\n{:<12} {:>5} {:>10} {:>10} {:>10} {:>8}\n",
               "", "n", "one, ms", "two, ms", "more CPU", "ratio");
    GeometricMean mean;
    for (const Job& job : jobs_) {
      const Problem problem(job, 2 * job.usual_n);
      const Run one = emulate(problem, every_check(1));
      const Run two = emulate(problem, every_check(2));
      if (one.answer != two.answer) throw std::runtime_error(fmt::format("{} depends on the threads", job.name));
      const double ratio = one.timing.wall / two.timing.wall;
      fmt::print("{:<12} {:>5} {:>10.2f} {:>10.2f} {:>9.0f}% {:>8.2f}{}\n", job.name, problem.n, one.timing.wall * 1e3,
                 two.timing.wall * 1e3, 100 * (two.timing.cpu / one.timing.cpu - 1),
                 job.has_atomics ? ratio : mean.add(ratio),
                 job.has_atomics ? "  not in the mean: global atomics keep it on one core" : "");
    }
    return conclude(fmt::format("{:.2f} times as fast in geometric mean; at least 1.8", mean.value()),
                    mean.value() >= 1.8);
  }

  [[nodiscard]] bool at_ten_times_the_size() const {
    fmt::print("\nAt the usual size and with tensors ten times as large\n{:<12} {:>5} {:>11} {:>9} {:>9} {:>9}\n", "",
               "n", "tensors MB", "peak MB", "limit MB", "ns/instr");
    GeometricMean slowdown;
    bool fits = true;
    for (const Job& job : jobs_) {
      std::vector<double> paces;
      for (const int n : {job.usual_n, static_cast<int>(std::ceil(job.usual_n * std::sqrt(10) / 32)) * 32}) {
        const Problem problem(job, n);
        malloc_trim(0);
        std::ofstream("/proc/self/clear_refs") << "5";  // Resets the peak.
        const double before = process_bytes("VmRSS:");
        const Run run = emulate(problem, every_check());
        const double peak = (process_bytes("VmHWM:") - before) / megabyte;
        const double tensors = static_cast<double>(problem.tensor_bytes()) / megabyte;
        fits &= peak <= 6 * tensors + 200;
        paces.push_back(run.timing.cpu * 1e9 / static_cast<double>(run.thread_instructions));
        fmt::print("{:<12} {:>5} {:>11.1f} {:>9.1f} {:>9.0f} {:>9.3f}\n", job.name, n, tensors, peak, 6 * tensors + 200,
                   paces.back());
      }
      slowdown.add(paces.back() / paces.front());
    }
    const bool is_linear = conclude(
        fmt::format("An instruction takes {:.2f} times as long in geometric mean; at most 1.25", slowdown.value()),
        slowdown.value() <= 1.25);
    return conclude("Memory within 6 times the tensors plus 200 MB", fits) && is_linear;
  }

 private:
  static bool conclude(const std::string& claim, bool is_met) {
    fmt::print("{}: {}\n", claim, is_met ? "met" : "MISSED");
    return is_met;
  }

  [[nodiscard]] Run emulate(const Problem& problem, const emulator::Settings& settings) const {
    Emulation emulation(problem, code_, settings);
    Run run{time_best([&] { emulation.run(); }), emulation.thread_instructions(), emulation.answer()};
    problem.check(run.answer, "the emulator");
    return run;
  }

  DeviceCode code_;
  std::vector<Job> jobs_;
};

int run(int argc, char** argv) {
  using Part = std::pair<std::string, bool (Benchmark::*)() const>;
  const std::vector<Part> all_parts{{"loops", &Benchmark::against_loops},
                                    {"oclgrind", &Benchmark::against_oclgrind},
                                    {"cores", &Benchmark::on_two_cores},
                                    {"scaling", &Benchmark::at_ten_times_the_size}};
  std::vector<std::string> all_kernels;
  for (const Job& job : jobs()) all_kernels.emplace_back(job.name);

  CLI::App app("Measures the emulator against its speed targets. Exits with 1 if one is missed.");
  std::vector<std::string> parts;
  std::vector<std::string> kernels;
  app.add_option("parts", parts, "What to measure; default all")->check(CLI::IsMember(all_parts));
  app.add_option("--kernel", kernels, "Only these kernels")->check(CLI::IsMember(all_kernels));
  CLI11_PARSE(app, argc, argv);

  const Benchmark benchmark(kernels);
  bool all_met = true;
  for (const auto& [name, measure] : all_parts) {
    if (parts.empty() || std::ranges::find(parts, name) != parts.end()) all_met &= (benchmark.*measure)();
  }
  return all_met ? 0 : 1;
}

}  // namespace
}  // namespace warpsmith::speed

int main(int argc, char** argv) {
  try {
    return warpsmith::speed::run(argc, argv);
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 2;
  }
}
