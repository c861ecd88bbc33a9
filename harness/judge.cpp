#include "harness/judge.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
#include "harness/measure/workload_timer.hpp"
#include "harness/verify/block_sample.hpp"
#include "harness/verify/launch_check.hpp"
#include "harness/verify/rules.hpp"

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

std::vector<Case> small_cases(Bench& bench, std::uint64_t seed) {
  std::vector<Case> cases;
  for (const WantedCase& wanted : wanted_cases(bench.task, seed)) cases.push_back(bench.budget.fit_case(wanted));
  return cases;
}

/// Only those that reach beyond the workloads, which are run anyway.
void examine_large_cases(Bench& bench, Examination& examination, std::uint64_t seed, CaseSize size) {
  std::vector<Axes> covered;
  covered.reserve(bench.task.workloads.size());
  for (const Workload& workload : bench.task.workloads) covered.push_back(bench.shape_of(workload));
  for (const WantedCase& wanted : wanted_large_cases(bench.task, seed)) {
    const Case test = bench.budget.fit_case(wanted, size);
    const auto holds = [&](const Axes& shape) {
      return std::ranges::equal(test.axes, shape, std::less_equal(), &AxisValue::value, &AxisValue::value);
    };
    if (std::ranges::any_of(covered, holds) || !bench.is_allowed(test.axes)) continue;
    examination.run_case(test);
    covered.push_back(test.axes);
  }
}

void note_sizes_not_reached(const Task& task, const Examination& examination, Evaluation& evaluation) {
  std::vector<std::string> gaps;
  for (std::size_t i = 0; i < task.axes.size(); ++i) {
    const Axis& axis = task.axes[i];
    if (examination.largest_run(i) < axis.max) {
      gaps.push_back(fmt::format("{}={} of the {} allowed", axis.name, examination.largest_run(i), axis.max));
    }
  }
  if (!gaps.empty()) evaluation.warnings.push_back("Outputs were checked only up to " + join(gaps, ", and ") + ".");
}

/// A kernel that the launcher keeps for large sizes may be the very one that its user runs.
void examine_largest_shapes(Bench& bench, const Program& program, Examination& examination, Evaluation& evaluation) {
  evaluation.checks.emplace_back("largest_launches");
  for (const auto& [kernel, axes] :
       check_largest_launches(bench.task, program, bench.device().spec(), examination.kernels_run())) {
    if (examination.kernels_run().contains(kernel)) continue;
    if (bench.budget.fit_workload(axes, false) == axes && bench.is_allowed(axes)) {
      examination.run_case({axes, Values::mixed, derive_seed(evaluation.seed, describe(axes))});
    } else {
      evaluation.warnings.push_back(fmt::format(
          "The kernel {} was never checked: only shapes as large as {} launch it.", kernel, describe(axes)));
    }
  }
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
          .oracle = bench_->reference ? "reference" : "baseline"};
}

Evaluation Judge::evaluate(const Job& job, int threads) {
  bench_->threads = threads;
  Evaluation evaluation = blank_evaluation();
  evaluation.seed = job.seed;
  try {
    examine(job, evaluation);
  } catch (const Rejection& rejection) {
    evaluation.finding = rejection.finding;
    evaluation.workloads.clear();
    evaluation.speedup.reset();
    if (rejection.finding.verdict == Verdict::compile_error) {
      evaluation.finding->message = replace_all(rejection.finding.message, compiled_file_name, job.file_name);
    }
  }
  pass_on_notices(evaluation);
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

void Judge::emulate_before_gpu(const Program& program, std::uint64_t seed, Evaluation& evaluation) {
  Evaluation attempt = evaluation;
  try {
    Examination examination(*bench_, program, *bench_->emulator, attempt);
    for (const Case& test : small_cases(*bench_, seed)) {
      if (bench_->budget.is_small(test.axes)) examination.run_case(test);
    }
  } catch (const Rejection& rejection) {
    if (rejection.finding.verdict != Verdict::unsupported) {
      evaluation = attempt;
      throw;
    }
    add_once(evaluation.warnings, "The GPU judged alone, without the emulator's checks: " + rejection.finding.message);
    return;
  }
  evaluation = attempt;
}

void Judge::examine(const Job& job, Evaluation& evaluation) {
  Bench& bench = *bench_;
  evaluation.checks = {"source_rules"};
  evaluation.warnings = check_source(bench.task, bench.compiler, job.source);
  evaluation.checks.emplace_back("compile");
  const Program program = bench.compiler.compile(job.source, job.faithful ? Way::faithful : Way::fast);
  check_program(bench.task, job.source, program, bench.baseline);
  evaluation.compiler = program.compiler;
  evaluation.warnings.insert(evaluation.warnings.end(), program.code.warnings.begin(), program.code.warnings.end());
  evaluation.code_hash = hash_of_instructions(program.code.ptx);
  evaluation.checks.insert(evaluation.checks.end(), {"sandbox", "launch"});
  if (!bench.reference) {
    evaluation.warnings.emplace_back("The task has no reference, so results are compared with its own source's.");
  }

  if (bench.gpu) emulate_before_gpu(program, job.seed, evaluation);
  if (bench.gpu) evaluation.checks.emplace_back("guard_zones");
  Examination examination(bench, program, bench.device(), evaluation);
  for (const Case& test : small_cases(bench, job.seed)) examination.run_case(test);

  std::vector<Case> passed;
  passed.reserve(bench.task.workloads.size());
  for (const Workload& workload : bench.task.workloads) {
    const Case test{bench.shape_of(workload), Values::mixed, derive_seed(job.seed, describe(workload.axes))};
    try {
      passed.push_back(examine_workload(job, program, examination, workload, test, evaluation));
    } catch (Rejection& rejection) {
      rejection.finding.axes = test.axes;
      throw;
    }
  }
  examine_large_cases(bench, examination, job.seed, job.faithful ? CaseSize::workload : CaseSize::large);
  examine_largest_shapes(bench, program, examination, evaluation);
  note_sizes_not_reached(bench.task, examination, evaluation);
  if (!job.measure) return;
  evaluation.speedup = speedup_over_baseline(evaluation.workloads);
  if (job.rivals) time_rivals(passed, examination, evaluation);
}

Case Judge::examine_workload(const Job& job, const Program& program, Examination& examination, const Workload& workload,
                             const Case& test, Evaluation& evaluation) {
  Bench& bench = *bench_;
  BlockSample sample(bench, program, test);
  if (sample.check()) add_once(evaluation.checks, "sampled_blocks");
  CaseOutcome outcome = examination.run_workload(test, job.measure && !bench.gpu);
  if (test.axes != workload.axes) {
    add_once(evaluation.warnings, fmt::format("The workload {} was scaled down to {}, to be checked in full.",
                                              describe(workload.axes), describe(test.axes)));
  }
  Case checked = outcome.test;
  if (!job.measure) return checked;

  TrustedProgram& baseline = job.faithful ? bench.faithful_baseline : bench.baseline;
  const CounterTier tier = job.full_counters ? CounterTier::full : CounterTier::quick;
  WorkloadProfile profile = bench.gpu ? timer_->measure(checked, examination, baseline, sample.profile(), tier)
                                      : timer_->model(std::move(outcome), program, baseline);
  profile.declared_axes = workload.axes;
  profile.weight = workload.weight;
  evaluation.workloads.push_back(std::move(profile));
  return checked;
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

}  // namespace warpsmith
