#include "benchmarks/emulator_speed/contenders.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <cmath>
#include <cstring>
#include <ctime>

#include "harness/base/process.hpp"
#include "harness/base/random.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::speed {
namespace {

constexpr const char* oclgrind = "oclgrind-kernel";

std::vector<float> random_floats(std::size_t count, std::uint64_t seed) {
  constexpr std::uint64_t steps = 1 << 20;
  Random random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random.below(steps)) / steps;
  return values;
}

template <class T>
Bytes bytes_of(const T& value) {
  const auto bytes = std::as_bytes(std::span(&value, 1));
  return {bytes.begin(), bytes.end()};
}

double children_cpu_seconds() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  const auto seconds = [](timeval time) { return static_cast<double>(time.tv_sec * 1000000 + time.tv_usec) / 1e6; };
  return seconds(usage.ru_utime) + seconds(usage.ru_stime);
}

/// The input of oclgrind-kernel, for this many work-groups.
std::string simulation(const Problem& problem, Dim3 groups) {
  const Dim3 block = problem.job.shape(problem.n).block;
  std::string text = fmt::format("kernels.cl\n{}\n{} {} 1\n{} {} 1\n", problem.job.name, groups.x * block.x,
                                 groups.y * block.y, block.x, block.y);
  for (const std::vector<float>* input : {&problem.a, &problem.b}) {
    text += fmt::format("<size={}>\n{}\n", input->size() * sizeof(float), fmt::join(*input, "\n"));
  }
  return text + fmt::format("<size={} fill=0 dump>\n<size=4>\n{}\n", problem.job.outputs(problem.n) * 4, problem.n);
}

/// From lines such as "  c[3] = 0.25".
std::vector<float> dumped_values(std::string_view output) {
  std::vector<float> values;
  for (const std::string_view line : split_lines(output)) {
    const std::size_t at = line.find("] = ");
    if (at != std::string_view::npos) values.push_back(std::stof(std::string(line.substr(at + 4))));
  }
  return values;
}

}  // namespace

Timing time_best(const std::function<void()>& run) {
  constexpr int least_runs = 3;
  constexpr double least_seconds = 0.15;
  Timing best{HUGE_VAL, HUGE_VAL};
  double spent = 0;
  for (int runs = 0; runs < least_runs || spent < least_seconds; ++runs) {
    const std::clock_t cpu_start = std::clock();
    const Clock::time_point start = Clock::now();
    run();
    const double cpu = static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC;
    best = {std::min(best.cpu, cpu), std::min(best.wall, Seconds(Clock::now() - start).count())};
    spent += cpu;
  }
  return best;
}

Problem::Problem(const Job& of, int size)
    : job(of),
      n(size),
      a(random_floats(std::size_t{1} * n * n, 1)),
      b(random_floats(job.reads_b ? a.size() : 1, 2)),
      expected_(job.outputs(n)) {
  run_loop();
}

void Problem::check(const std::vector<float>& answer, std::string_view who) const {
  const auto is_close = [](float got, float wanted) { return std::abs(got - wanted) <= 1e-4F * std::abs(wanted); };
  if (std::ranges::equal(answer, expected_, is_close)) return;
  throw std::runtime_error(fmt::format("{} and the plain loop disagree on {} at n = {}", who, job.name, n));
}

Emulation::Emulation(const Problem& problem, const DeviceCode& code, const emulator::Settings& settings)
    : job_(problem.job), device_(emulator::make_emulator({})), kernel_{.symbol = job_.name} {
  device_->settings() = settings;
  module_ = device_->load(code);
  const auto upload = [&](const std::vector<float>& values, const char* name) {
    const Address address = device_->allocate(values.size() * sizeof(float), name, sizeof(float));
    device_->write(address, std::as_bytes(std::span(values)));
    return bytes_of(address);
  };
  output_.bytes = job_.outputs(problem.n) * sizeof(float);
  output_.address = device_->allocate(output_.bytes, "c", sizeof(float));
  device_->settings().outputs = {output_.address};
  launch_ = {module_.get(),
             &kernel_,
             job_.shape(problem.n),
             {upload(problem.a, "a"), upload(problem.b, "b"), bytes_of(output_.address), bytes_of(problem.n)}};
}

void Emulation::run() {
  if (job_.has_atomics) {
    device_->fill({output_, std::byte{0}});
  } else {
    device_->spoil({output_, std::byte{0xff}});
  }
  device_->begin_call();
  device_->launch(launch_);
  device_->end_call();
  thread_instructions_ = device_->take_counters().front().total.thread_instructions;
}

std::vector<float> Emulation::answer() {
  std::vector<float> values(output_.bytes / sizeof(float));
  device_->read(output_.address, std::as_writable_bytes(std::span(values)));
  if (job_.has_atomics) {
    for (float& value : values) value = static_cast<float>(std::bit_cast<int>(value));
  }
  return values;
}

bool has_oclgrind() { return find_program(oclgrind).has_value(); }

double time_oclgrind(const Problem& problem) {
  const TemporaryFolder folder;
  write_file(folder.path() / "kernels.cl", opencl_source());
  std::string output;
  const auto seconds_for = [&](Dim3 groups) {
    write_file(folder.path() / "job.sim", simulation(problem, groups));
    const double start = children_cpu_seconds();
    ProcessResult result =
        run_process({.arguments = {oclgrind, "--data-races", "--num-threads", "1", "job.sim"}, .folder = folder.path()},
                    {.time_limit = Seconds(600)});
    if (result.status != 0 || contains(result.errors, "data race")) {
      throw std::runtime_error(fmt::format("Oclgrind failed on {}: {}", problem.job.name, result.errors));
    }
    output = std::move(result.output);
    return children_cpu_seconds() - start;
  };
  const double overhead = seconds_for({});
  const double seconds = seconds_for(problem.job.shape(problem.n).grid) - overhead;
  problem.check(dumped_values(output), "Oclgrind");
  return seconds;
}

}  // namespace warpsmith::speed
