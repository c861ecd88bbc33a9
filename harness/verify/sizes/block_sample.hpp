#pragma once

#include "harness/verify/sizes/dry_runs.hpp"
#include "harness/verify/sizes/sample_watch.hpp"
#include "harness/verify/subject.hpp"

namespace warpsmith {

struct SampleRequest {
  std::function<std::vector<std::uint64_t>(const LaunchShape&)> blocks;
  SampleLimits limits;
  Precision precision = Precision::declared;
  Disturbance disturbance;
  const Subject* judged = nullptr;  ///< If set, races are looked for, and coverage and findings count as its own.
  std::vector<emulator::Checker*> checkers;  ///< Watch beside the sample's own.
};

struct SampleOutcome : Sampled {
  DryCall dry;
  std::optional<Finding> fault;  ///< What stopped it. A `timeout` or an `unsupported` says nothing about the code.
  std::size_t bytes_read_back = 0;

  /// Whether at least one block of every launch ran to its end.
  [[nodiscard]] bool has_looked() const { return !fault || (launches == dry.route.launches && ended_blocks > 0); }
};

/// Runs a few blocks of each launch of one call in the emulator, on real inputs, at a shape of any size.
[[nodiscard]] SampleOutcome run_sample(Bench& bench, const Program& program, const Case& test,
                                       const SampleRequest& request);

/// With counters scaled up to all blocks. Empty if the emulator cannot run them.
[[nodiscard]] std::optional<WorkloadProfile> profile_sample(Bench& bench, const Program& program, const Case& test);

struct Job;

/// For Job::sample_only: compiles the file, and models each workload at its declared size. It checks no result.
void model_unverified(Bench& bench, const Job& job, Evaluation& evaluation);

}  // namespace warpsmith
