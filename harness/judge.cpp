#include "harness/judge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <future>

#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
#include "harness/compile/editable.hpp"
#include "harness/compile/fast_launcher.hpp"
#include "harness/compile/toolchain_version.hpp"
#include "harness/measure/possible_time.hpp"
#include "harness/measure/workload_timer.hpp"
#include "harness/python/rivals.hpp"
#include "harness/verify/baseline_fault.hpp"
#include "harness/verify/checks/rules.hpp"
#include "harness/verify/inquiry.hpp"
#include "harness/verify/oracle/oracle_notes.hpp"
#include "harness/verify/oracle/weak_task.hpp"
#include "harness/verify/shrink.hpp"
#include "harness/verify/sizes/block_sample.hpp"

namespace warpsmith {
namespace {

/// Comments and layout change only the line information.
std::string hash_of_instructions(std::string_view ptx) {
  std::string instructions;
  for (const std::string_view line : split_lines(ptx)) {
    if (trim(line).starts_with(".file")) break;
    if (!trim(line).starts_with(".loc\t") && !trim(line).starts_with(".loc ")) instructions += trim(line);
  }
  return content_hash({instructions});
}

/// The task's own files are built beside it, where there are cores for that.
Program compile(Bench& bench, const Job& job) {
  std::vector<std::future<const Program*>> others;
  const bool is_baseline = job.source == bench.baseline_file.text;
  for (TrustedProgram* own : {bench.reference.get(), is_baseline && !job.faithful ? nullptr : &bench.baseline,
                              job.faithful && job.measure && !is_baseline ? &bench.faithful_baseline : nullptr}) {
    if (own != nullptr && bench.threads > 1)
      others.push_back(std::async(std::launch::async, Bench::built, std::ref(*own)));
  }
  Program program = bench.compiler.compile(job.source, job.faithful ? Way::faithful : Way::fast);
  for (std::future<const Program*>& other : others) other.get();
  return program;
}

void record_failure(const Task& task, const FailedCalls& failed, Evaluation& evaluation) {
  evaluation.finding = failed.finding;
  evaluation.failing_calls = record_to_text(task, failed.record);
  const Verdict verdict = failed.finding.verdict;
  if (failed.record.count() > 1 && verdict != Verdict::timeout && verdict != Verdict::unsupported) {
    evaluation.finding->message += fmt::format("; in call {} of one loaded program{}", failed.record.count(),
                                               failed.record.is_on_gpu && verdict != Verdict::wrong_result
                                                   ? ""
                                                   : ", which keeps something from earlier calls");
  }
}

/// Only the comparison with the oracle measures an error. Other checks find elements wrong that have none to give.
void note_unmeasured_error(Evaluation& evaluation) {
  Accuracy& accuracy = evaluation.accuracy;
  if (evaluation.verdict() != Verdict::wrong_result || accuracy.error > accuracy.limit) return;
  accuracy = {boundless_error, accuracy.limit};
}

/// Only the file and its editable headers have lines.
void explain_missing_line(const Task& task, Finding& finding) {
  constexpr std::array of_kernels{Verdict::memory_error, Verdict::race, Verdict::sync_error,
                                  Verdict::uninitialized_read};
  if (finding.line > 0 || std::ranges::count(of_kernels, finding.verdict) == 0) return;
  std::vector<std::string> names;
  for (const Path& header : kernel_headers(task)) names.push_back(header.filename());
  if (names.empty()) return;
  finding.message +=
      fmt::format("\nhelp: to be told the line, list {} under `editable` in the task", join(names, ", "));
}

TrustedProgram& baseline_for(Bench& bench, const Job& job) {
  return job.faithful ? bench.faithful_baseline : bench.baseline;
}

}  // namespace

Judge::Judge(Task task, const DeviceChoice& device, JudgeListener listener)
    : listener_(std::move(listener)),
      bench_(std::make_unique<Bench>(std::move(task), device, listener_.waited)),
      timer_(std::make_unique<WorkloadTimer>(*bench_)) {}

Judge::~Judge() = default;

bool Judge::is_spent() const { return bench_->gpu && bench_->gpu->is_lost(); }

Evaluation Judge::blank_evaluation() const {
  const DeviceSpec& spec = bench_->device().spec();
  return {.device = {bench_->gpu ? "gpu" : "emulator", spec.name, spec.architecture()},
          .oracle = bench_->task.reference ? "reference" : "shadow"};
}

Evaluation Judge::evaluate(const Job& job, int threads) {
  let_stand_in(job.source);
  bench_->threads = threads;
  Evaluation evaluation = judge(job);
  if (evaluation.finding && !job.sample_only && bench_->allowance.needs_baseline() && !is_spent()) {
    bench_->allowance.set_baseline(
        judge({.source = bench_->task.baseline.text, .seed = job.seed, .measure = false}).accepted);
    evaluation = judge(job);
  }
  pass_on_notices(evaluation);
  return evaluation;
}

// In a task with no kernel, only the file itself can say what a shape costs.
void Judge::let_stand_in(const std::string& source) {
  if (!bench_->task.baseline.text.empty() || bench_->baseline_file.text == source) return;
  Task task = bench_->task;
  const DeviceChoice device = bench_->choice;
  timer_.reset();
  bench_.reset();
  bench_ = std::make_unique<Bench>(std::move(task), device, listener_.waited, source);
  timer_ = std::make_unique<WorkloadTimer>(*bench_);
}

Evaluation Judge::judge(const Job& job) {
  Evaluation evaluation = blank_evaluation();
  evaluation.seed = job.seed;
  evaluation.lines = LineMap(job.source);
  evaluation.source_hash = content_hash({job.source});
  bench_->allowance.begin(job.source == bench_->task.baseline.text, job.seed);
  try {
    examine(job, evaluation);
  } catch (const Rejection& rejection) {
    evaluation.finding = rejection.finding;
    if (rejection.finding.verdict == Verdict::compile_error) {
      evaluation.finding->message = evaluation.lines.in_compiler_log(rejection.finding.message, job.file_name);
    }
  } catch (const BaselineFault& fault) {
    if (job.source != bench_->task.baseline.text) throw;
    evaluation.finding = fault.finding;
  }
  note_oracle(*bench_, evaluation);
  evaluation.accepted = bench_->allowance.accepted();
  if (evaluation.finding) {
    note_unmeasured_error(evaluation);
    if (job.source == bench_->task.baseline.text) explain_missing_line(bench_->task, *evaluation.finding);
    evaluation.workloads.clear();
    evaluation.speedup.reset();
  }
  return evaluation;
}

void Judge::pass_on_notices(Evaluation& evaluation) {
  if (!bench_->gpu) return;
  for (const std::string& notice : bench_->gpu->take_warnings()) {
    if (listener_.notice) {
      listener_.notice(notice);
    } else {
      evaluation.warnings.push_back(notice);
    }
  }
}

void Judge::examine(const Job& job, Evaluation& evaluation) {
  Bench& bench = *bench_;
  if (job.sample_only) return model_unverified(bench, job, evaluation);
  bench.require_emulable();
  evaluation.checks = {"source_rules"};
  evaluation.warnings = check_source(bench.task, bench.compiler, job.source);
  evaluation.checks.emplace_back("compile");
  const Program program = compile(bench, job);
  check_program(bench.task, job.source, program, bench.baseline);
  evaluation.compiler = program.compiler;
  evaluation.toolchain = toolchain_version_in(program.code.ptx);
  std::ranges::copy(program.code.warnings, std::back_inserter(evaluation.warnings));
  evaluation.code_hash = hash_of_instructions(program.code.ptx);
  evaluation.program_hash = content_hash({evaluation.code_hash, hash_of_launcher(program.launcher)});
  if (std::ranges::count(job.known_programs, evaluation.program_hash) > 0) {
    evaluation.finding = {Verdict::unsupported, "it compiles to a program that was judged before, so it was not run"};
    return;
  }
  evaluation.checks.insert(evaluation.checks.end(), {"sandbox", "launch"});
  if (!bench.task.reference && !bench.task.has_kernel)
    evaluation.warnings.emplace_back("The task has only a description: nothing checks that this is what it means.");

  Inquiry inquiry(bench, job, program, evaluation);
  std::vector<CaseOutcome> outcomes;
  try {
    outcomes = inquiry.run();
  } catch (const FailedCalls& failed) {
    const bool is_final = job.only_calls.empty() && !bench.allowance.needs_baseline();
    return record_failure(bench.task, is_final ? shrink(inquiry.subject(), failed) : failed, evaluation);
  }
  if (job.check_task) {
    evaluation.checks.emplace_back("task_strength");
    evaluation.weakness = find_weakness(bench.task, bench.budget, bench.host_oracle, job.seed).value_or("");
  }
  if (job.measure && !outcomes.empty()) measure(job, std::move(outcomes), inquiry.examination(), evaluation);
}

void Judge::measure(const Job& job, std::vector<CaseOutcome> outcomes, Examination& examination,
                    Evaluation& evaluation) {
  Bench& bench = *bench_;
  evaluation.checks.emplace_back("speed_of_light");
  std::vector<Case> passed;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    const Case& test = passed.emplace_back(outcomes[i].test);
    try {
      WorkloadProfile profile = profile_of(job, std::move(outcomes[i]), examination);
      check_time_is_possible(profile, bench.device().spec(), bench.task.cold_cache, evaluation.warnings);
      profile.declared_axes = bench.task.workloads[i].axes;
      profile.weight = bench.task.workloads[i].weight;
      evaluation.workloads.push_back(std::move(profile));
    } catch (Rejection& rejection) {
      rejection.finding.axes = test.axes;
      throw;
    }
  }
  evaluation.speedup = speedup_over_baseline(evaluation.workloads);
  timer_->add_details(job, examination.subject().program, baseline_for(bench, job), evaluation);
  time_further_shapes(job, examination, evaluation);
  evaluation.accepted = bench.allowance.accepted();
  if (evaluation.finding) return;
  if (job.rivals) time_rivals(passed, examination, evaluation);
  if (job.python_rivals) time_python_rivals(passed, evaluation);
}

WorkloadProfile Judge::profile_of(const Job& job, CaseOutcome outcome, Examination& examination) {
  const Program& program = examination.subject().program;
  TrustedProgram& baseline = baseline_for(*bench_, job);
  if (!bench_->gpu) return timer_->model(std::move(outcome), program, baseline);
  return timer_->measure(outcome.test, examination, baseline, profile_sample(*bench_, program, outcome.test),
                         job.full_counters ? CounterTier::full : CounterTier::quick);
}

// The budget did not choose these shapes, so one that is too much for the emulator is no fault of the file's.
void Judge::time_further_shapes(const Job& job, Examination& examination, Evaluation& evaluation) {
  bool can_run_whole = true;
  for (const Axes& axes : further_shapes_) {
    if (std::ranges::count(evaluation.workloads, axes, &WorkloadProfile::axes) > 0) continue;
    const Case test{axes, Values::mixed, derive_seed(job.seed, describe(axes))};
    std::optional<WorkloadProfile> profile;
    try {
      if (can_run_whole) profile = profile_of(job, examination.run_workload(test, !bench_->gpu), examination);
    } catch (const FailedCalls& failed) {
      const Verdict verdict = failed.finding.verdict;
      can_run_whole = bench_->gpu || (verdict != Verdict::timeout && verdict != Verdict::unsupported);
      if (can_run_whole) return record_failure(bench_->task, failed, evaluation);
    }
    if (!profile)
      profile = timer_->model_sample(examination.subject().program, baseline_for(*bench_, job).program(), test);
    if (!profile) continue;
    profile->declared_axes = axes;
    profile->weight = 0;
    evaluation.workloads.push_back(std::move(*profile));
  }
}

// Last of all, so that a rival that ruins the context or the process costs nothing but its own time.
void Judge::time_rivals(const std::vector<Case>& passed, Examination& examination, Evaluation& evaluation) {
  for (const Rival& rival : bench_->task.rivals) {
    if (!bench_->gpu) {
      evaluation.warnings.push_back(fmt::format("The rival {} was not timed: that needs a GPU.", rival.name));
      continue;
    }
    pass_on_notices(evaluation);
    if (listener_.before_rivals) listener_.before_rivals(evaluation);
    for (std::size_t i = 0; i < passed.size(); ++i) {
      try {
        std::optional<RivalProfile> timed = timer_->measure(passed[i], examination, rival, evaluation.warnings);
        if (timed) evaluation.workloads[i].rivals.push_back(std::move(*timed));
      } catch (Rejection& rejection) {
        rejection.finding.axes = passed[i].axes;
        throw;
      }
      if (is_spent()) break;
    }
  }
}

void Judge::time_python_rivals(const std::vector<Case>& passed, Evaluation& evaluation) {
  auto* python = dynamic_cast<PythonReference*>(bench_->truth.get());
  if (python == nullptr || !bench_->gpu_oracle || is_spent()) return;
  if (listener_.before_rivals) listener_.before_rivals(evaluation);
  time_pytorch(*python, *bench_->gpu, bench_->gpu_oracle->processor(), passed, evaluation);
}

}  // namespace warpsmith
