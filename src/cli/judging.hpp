#pragma once

#include "src/cli/commands.hpp"
#include "src/cli/evaluators.hpp"
#include "src/cli/verdict_view.hpp"

namespace warpsmith::cli {

// What the commands that judge a file share.

/// TASK, with --set, -I and -D. For a bare file it is worked out, and shown.
[[nodiscard]] TaskRequest requested_task(const Invocation& invocation);

/// As `choose_device`, with the user's limits. Tells the user if it passed over a GPU.
[[nodiscard]] DeviceChoice announce_device(const Settings& settings, Console& console);

/// A rival's code has no sandbox, and a task may be someone else's: only shipped ones run without --rivals.
[[nodiscard]] bool may_run_rivals(const Task& task, const DeviceChoice& device, const Invocation& invocation);

struct Judged {
  Task task;
  Job job;
  Evaluation evaluation;
};

/// Judges CANDIDATE, or the task's own source, and saves a failing case. `asked` says what to do beyond the verdict.
/// Throws Interrupted, as does the next.
[[nodiscard]] Judged judge_candidate(const Invocation& invocation, Job asked);

[[nodiscard]] Evaluation evaluate(Evaluator& evaluator, const Job& job, const std::stop_token& interrupt);

[[nodiscard]] Exit exit_for(Verdict verdict);

/// Prints an evaluation that has a finding, with help if the file is the task's own source.
Exit report_finding(const Evaluation& found, const Task& task, const Job& job, Console& console);

}  // namespace warpsmith::cli
