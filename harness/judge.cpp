#include "harness/judge.hpp"

#include <fmt/core.h>

#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
#include "harness/measure/workload_timer.hpp"
#include "harness/verify/launch_check.hpp"
#include "harness/verify/source_rules.hpp"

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

void run_small_cases(Bench& bench, Examination& examination, std::uint64_t seed) {
  for (const WantedCase& wanted : wanted_cases(bench.task, seed)) examination.run(bench.budget.fit_case(wanted));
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
    run_small_cases(*bench_, examination, seed);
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
  check_source_rules(bench.task, job.source);
  evaluation.checks.emplace_back("compile");
  const Program program = bench.compiler.compile(job.source, job.faithful ? Way::faithful : Way::fast);
  evaluation.compiler = program.compiler;
  evaluation.warnings = program.code.warnings;
  evaluation.code_hash = hash_of_instructions(program.code.ptx);
  evaluation.checks.insert(evaluation.checks.end(), {"sandbox", "launch"});
  if (!bench.reference) {
    evaluation.warnings.emplace_back("The task has no reference, so results are compared with its own source's.");
  }

  if (bench.gpu) emulate_before_gpu(program, job.seed, evaluation);
  if (bench.gpu) evaluation.checks.emplace_back("guard_zones");
  Examination examination(bench, program, bench.device(), evaluation);
  run_small_cases(bench, examination, job.seed);
  evaluation.checks.emplace_back("largest_launches");
  check_largest_launches(bench.task, program, bench.device().spec());

  TrustedProgram& baseline = job.faithful ? bench.faithful_baseline : bench.baseline;
  for (const Workload& workload : bench.task.workloads) {
    const Axes axes = bench.budget.fit_workload(workload.axes, bench.gpu != nullptr);
    const Case test{axes, Values::mixed, derive_seed(job.seed, describe(workload.axes))};
    CaseOutcome checked = examination.run(test, job.measure && !bench.gpu);
    if (axes != workload.axes) {
      add_once(evaluation.warnings, fmt::format("The workload {} was scaled down to {}, to be checked in full.",
                                                describe(workload.axes), describe(axes)));
    }
    if (!job.measure) continue;
    if (bench.gpu) add_once(evaluation.checks, "timed_outputs");
    WorkloadProfile profile = bench.gpu ? timer_->measure(checked.test, program, examination, baseline)
                                        : timer_->model(std::move(checked), program, baseline);
    profile.declared_axes = workload.axes;
    profile.weight = workload.weight;
    evaluation.workloads.push_back(std::move(profile));
  }
  if (job.measure) evaluation.speedup = speedup_over_baseline(evaluation.workloads);
}

}  // namespace warpsmith
