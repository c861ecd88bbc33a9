#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "gpu_check/report.hpp"

namespace warpsmith::gpu_check {

/// The time that one trial may take. Its work is done in other processes, so that a hang or a crash costs only it.
struct Allowance {
  Clock::time_point deadline;
  bool is_ample = false;  ///< Only a hang could use it up, which is a failure. Otherwise running out is a skip.
  Seconds fair_share{};   ///< Of what is left, for work that takes as long as it is given.
  std::stop_token stop;

  /// Throws if it is cut short.
  [[nodiscard]] ProcessResult run(const Command& command) const;
};

/// One piece of work on one subject, which gives an outcome for each of its checks.
struct Trial {
  std::string subject;
  std::vector<std::string> checks;
  std::function<std::vector<Outcome>(const Allowance&)> run;
};

struct Phase {
  double weight = 1;  ///< Its claim on the time left. What it does not use passes to later phases.
  int width = 1;      ///< Trials at once.
  Seconds least{1};   ///< No trial starts with less.
  Seconds ample{90};
  std::vector<Trial> trials;
};

void expect_all(const std::vector<Phase>& phases, Report& report);

/// Goes on past any failure, and returns by the deadline. What did not fit in its phase is tried again at the end.
void run_phases(const std::vector<Phase>& phases, Clock::time_point deadline, const std::stop_token& stop,
                Report& report);

}  // namespace warpsmith::gpu_check
