#include "gpu_check/schedule.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <thread>

namespace warpsmith::gpu_check {
namespace {

constexpr const char* out_of_time = "did not fit in the time budget; raise --max-time, or use --check or --subject";
constexpr const char* interrupted = "interrupted";

std::vector<Outcome> outcomes_of(const Trial& trial, const Allowance& allowance, Seconds least) {
  std::vector<Outcome> outcomes;
  const Outcome instead = attempt([&] {
    if (allowance.stop.stop_requested()) throw Skipped(interrupted);
    if (allowance.deadline - Clock::now() < least) throw OutOfTime(out_of_time);
    outcomes = trial.run(allowance);
    return Outcome();
  });
  outcomes.resize(trial.checks.size(), instead);
  return outcomes;
}

/// Returns whether it had time for every check.
bool run_trial(const Phase& phase, std::size_t index, Clock::time_point end, const std::stop_token& stop,
               Report& report) {
  const Trial& trial = phase.trials[index];
  const Clock::time_point start = Clock::now();
  const Seconds left = end - start;
  const double turns = std::ceil(static_cast<double>(phase.trials.size() - index) / phase.width);
  const Allowance allowance{.deadline = std::min(end, deadline_after(phase.ample)),
                            .is_ample = left >= phase.ample,
                            .fair_share = std::min(std::max(left / turns, phase.least), phase.ample),
                            .stop = stop};
  const std::vector<Outcome> outcomes = outcomes_of(trial, allowance, phase.least);
  const Seconds took = Clock::now() - start;
  for (std::size_t i = 0; i < trial.checks.size(); ++i) {
    report.record(trial.checks[i], trial.subject, outcomes.at(i), took);
    // The table cuts a long message short.
    const std::string why = outcomes[i].status == Status::failed ? ": " + outcomes[i].detail : "";
    fmt::print(stderr, "{} {}: {} ({:.1f} s){}\n", trial.checks[i], trial.subject, name_of(outcomes[i].status),
               took.count(), why);
  }
  return std::ranges::none_of(outcomes, &Outcome::is_out_of_time);
}

/// Returns the phase with only the trials that did not fit.
Phase run_phase(const Phase& phase, Clock::time_point end, const std::stop_token& stop, Report& report) {
  std::vector<std::atomic<bool>> done(phase.trials.size());
  std::atomic<std::size_t> next = 0;
  const auto take_trials = [&] {
    for (std::size_t index = next++; index < phase.trials.size(); index = next++) {
      done[index] = run_trial(phase, index, end, stop, report);
    }
  };
  std::vector<std::jthread> lanes(phase.width);
  for (std::jthread& lane : lanes) lane = std::jthread(take_trials);
  lanes.clear();

  Phase rest = phase;
  rest.trials.clear();
  for (std::size_t i = 0; i < done.size(); ++i) {
    if (!done[i]) rest.trials.push_back(phase.trials[i]);
  }
  return rest;
}

}  // namespace

ProcessResult Allowance::run(const Command& command) const {
  const Seconds left = deadline - Clock::now();
  ProcessResult result = run_process(command, {.time_limit = left, .stop = stop});
  if (stop.stop_requested()) throw Skipped(interrupted);
  // A process that closes its output and lingers is killed at the deadline too.
  if (!result.timed_out && (result.status >= 0 || Clock::now() < deadline)) return result;
  const std::string killed = fmt::format("{} was killed after {:.0f} s", Path(command.arguments[0]).filename().string(),
                                         std::max(left.count(), 0.0));
  if (!is_ample) throw OutOfTime(killed + ": " + out_of_time);
  throw std::runtime_error(killed + ", and may have hung\n" + result.errors);
}

void expect_all(const std::vector<Phase>& phases, Report& report) {
  for (const Phase& phase : phases) {
    for (const Trial& trial : phase.trials) {
      for (const std::string& check : trial.checks) report.expect(check, trial.subject);
    }
  }
}

void run_phases(const std::vector<Phase>& phases, Clock::time_point deadline, const std::stop_token& stop,
                Report& report) {
  double weights = 0;
  for (const Phase& phase : phases) weights += phase.weight;
  std::vector<Phase> unfinished;
  for (const Phase& phase : phases) {
    const Seconds share = Seconds(deadline - Clock::now()) * phase.weight / weights;
    unfinished.push_back(run_phase(phase, deadline_after(share), stop, report));
    weights -= phase.weight;
  }
  for (const Phase& phase : unfinished) run_phase(phase, deadline, stop, report);
}

}  // namespace warpsmith::gpu_check
