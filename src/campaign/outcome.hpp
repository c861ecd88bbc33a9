#pragma once

#include "harness/base/json_fwd.hpp"
#include "src/campaign/standing.hpp"
#include "src/campaign/store.hpp"

namespace warpsmith::campaign {

struct TaskOutcome {
  TaskRecord task;
  Standing standing;
  std::optional<RunResult> result;  ///< Only once its run has ended.
  DeviceName device;

  /// Finish's if the run has ended, else the search's so far.
  [[nodiscard]] double speedup() const { return result ? result->speedup.ratio : standing.speedup; }
  [[nodiscard]] bool has_failed() const { return !task.problem.empty(); }
};

/// By Amdahl's law, for the profiled program's time in kernels on one device.
struct Projection {
  std::string device;
  std::string basis;
  double covered = 0;  ///< The share of that time that the tasks have.
  double speedup = 1;
};

/// A campaign as it stands, which the terminal, JSON and the page all show.
struct Outcome {
  Record record;
  std::vector<TaskOutcome> tasks;  ///< Failures first, then the largest weighted gain.
  std::optional<double> cost_usd;
  std::vector<Projection> projections;
};

[[nodiscard]] Outcome outcome_of(const Record& record, const KnowledgeBase& knowledge);

[[nodiscard]] Path page_file(const std::string& id);

/// One HTML file that needs no network and runs no script.
void write_page(const Outcome& outcome, const KnowledgeBase& knowledge);

[[nodiscard]] Json outcome_to_json(const Outcome& outcome);

// In words, for the terminal and the page alike.
[[nodiscard]] std::string headline_of(const Outcome& outcome);
[[nodiscard]] std::string describe_spending(const Outcome& outcome);
[[nodiscard]] std::string describe_gain(const TaskOutcome& task);
[[nodiscard]] std::string describe_dollars(std::optional<double> usd);
[[nodiscard]] std::string describe(const Projection& projection);

}  // namespace warpsmith::campaign
