#pragma once

#include "src/cli/commands.hpp"
#include "src/cli/evaluators.hpp"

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
/// Empty after an interrupt.
[[nodiscard]] std::optional<Judged> judge_candidate(const Invocation& invocation, Job asked);

[[nodiscard]] Exit exit_for(Verdict verdict);

/// "53 cases against the fp64 reference (largest error 3.1, limit 45)", then the checks on a line of their own.
[[nodiscard]] std::string describe_checks(const Evaluation& evaluation, std::string_view indent);

/// "NVIDIA H100" or "an emulated NVIDIA H100".
[[nodiscard]] std::string describe_device(const DeviceName& device);

/// What the kernels printed, indented under a heading; empty if nothing.
[[nodiscard]] std::string describe_printed(const Evaluation& evaluation);

/// "correct: ...", with the checks, the warnings and what the kernels printed.
[[nodiscard]] std::string describe_correct(const Evaluation& evaluation, const Job& job);

/// "race: ...", with the place, and how to replay it.
[[nodiscard]] std::string describe_failure(const Evaluation& evaluation, const Job& job);

Exit report_interrupt(Console& console);

/// Prints an evaluation that has a finding, with help if the file is the task's own source.
Exit report_finding(const Evaluation& found, const Task& task, const Job& job, Console& console);

}  // namespace warpsmith::cli
