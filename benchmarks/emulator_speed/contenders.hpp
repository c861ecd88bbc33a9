#pragma once

#include <functional>

#include "benchmarks/emulator_speed/jobs.hpp"
#include "harness/emulator/emulator.hpp"

/// The three ways in which a job is done: a plain loop, the emulator and Oclgrind.
namespace warpsmith::speed {

struct Timing {
  double cpu = 0;  ///< Seconds, of all threads.
  double wall = 0;
};

/// The least of several runs, since others' use of the machine only adds.
[[nodiscard]] Timing time_best(const std::function<void()>& run);

/// A job's data, and the answer of its plain loop.
class Problem {
 public:
  Problem(const Job& of, int size);

  void run_loop() { job.loop(a.data(), b.data(), expected_.data(), n); }

  /// Throws if `who` has not done the job.
  void check(const std::vector<float>& answer, std::string_view who) const;

  [[nodiscard]] std::size_t tensor_bytes() const { return (a.size() + b.size() + expected_.size()) * sizeof(float); }

  const Job& job;
  int n;
  std::vector<float> a;
  std::vector<float> b;  ///< One element, if the job does not read it.

 private:
  std::vector<float> expected_;
};

/// A problem, loaded into an emulator of its own.
class Emulation {
 public:
  Emulation(const Problem& problem, const DeviceCode& code, const emulator::Settings& settings);

  /// One call as a verdict makes it, from spoiling the output to the last check.
  void run();

  [[nodiscard]] std::vector<float> answer();
  [[nodiscard]] std::uint64_t thread_instructions() const { return thread_instructions_; }

 private:
  const Job& job_;
  std::unique_ptr<emulator::Emulator> device_;
  std::unique_ptr<Module> module_;
  KernelInfo kernel_;
  Extent output_;
  Launch launch_;
  std::uint64_t thread_instructions_ = 0;
};

[[nodiscard]] bool has_oclgrind();

/// CPU seconds with --data-races on one thread, less what it takes to start, compile, and run one work-group.
[[nodiscard]] double time_oclgrind(const Problem& problem);

}  // namespace warpsmith::speed
