#include "harness/verify/inquiry.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/error.hpp"
#include "harness/base/hash.hpp"
#include "harness/verify/cases/steering.hpp"
#include "harness/verify/checks/extremes.hpp"
#include "harness/verify/checks/repeats.hpp"
#include "harness/verify/checks/short_cuts.hpp"
#include "harness/verify/checks/source_rules.hpp"
#include "harness/verify/shrink.hpp"
#include "harness/verify/sizes/size_checks.hpp"

namespace warpsmith {
namespace {

// In warp instructions.
constexpr double work_for_planned_cases = 80e6;
constexpr double work_for_earlier_failures = 30e6;
constexpr double work_for_variations = 20e6;

constexpr int variations_for_a_gap = 48;
constexpr int variations_for_a_constant = 8;

/// Without the idle kernels, which no case could reach.
emulator::ptx::Unit parsed(const Program& program, const std::set<std::string>& idle) {
  try {
    emulator::ptx::Unit unit = emulator::ptx::parse(program.code.ptx);
    std::erase_if(unit.functions, [&](const auto& function) { return idle.contains(std::string(function.name)); });
    return unit;
  } catch (const Rejection&) {
    return {};  // The emulator will say why when it loads the code.
  }
}

/// Where each case is dear, as with large fixed tiles, only those with a shape or a kind of value of their own.
std::vector<Case> planned_cases(Bench& bench, std::uint64_t seed) {
  std::vector<Case> cases;
  double work = 0;
  for (const WantedCase& wanted : wanted_cases(bench.task, seed)) {
    const Case test = bench.budget.fit_case(wanted, wanted.is_for_values ? CaseSize::tiny : CaseSize::small);
    const bool has_new_shape = std::ranges::count(cases, test.axes, &Case::axes) == 0;
    const bool has_new_values = std::ranges::count(cases, test.values, &Case::values) == 0;
    if (work > work_for_planned_cases ? !has_new_values && !(has_new_shape && wanted.focus)
                                      : wanted.focus && !has_new_shape) {
      continue;
    }
    work += bench.budget.work(test.axes);
    cases.push_back(test);
  }
  return cases;
}

/// Whether calls that another file failed may be judged as this one's own planned cases are. Samples, the ends of a
/// range, patterns and pokes have wider limits. Idle calls and some kinds of value are fair only to certain files.
bool holds_for_this_file(const CallRecord& record, const Task& task, const Grader& grader) {
  std::vector kinds{Values::mixed};
  for (const std::vector<Values>& more : {fuzzed_values(task), grader.further_values(), grader.range_values()}) {
    kinds.insert(kinds.end(), more.begin(), more.end());
  }
  return record.depth == Depth::whole && std::ranges::all_of(record.calls, [&](const Call& call) {
           return !call.is_idle && call.test.gains.empty() && call.test.pokes.empty() &&
                  std::ranges::count(kinds, call.test.values) > 0;
         });
}

}  // namespace

Inquiry::Inquiry(Bench& bench, const Job& job, const Program& program, Evaluation& evaluation)
    : bench_(bench),
      job_(job),
      evaluation_(evaluation),
      ptx_(parsed(program, idle_kernels(job.source, program, bench.compiler.settings()))),
      coverage_(ptx_),
      subject_{.bench = bench,
               .program = program,
               .evaluation = evaluation,
               .source_constants = constants_in_source(job.source),
               .coverage = &coverage_,
               .may_keep_state = declares_lasting_variable(job.source),
               .is_baseline = job.source == bench.task.baseline.text,
               .hints = hints_in_source(job.source)} {}

bool Inquiry::fits(const Examination& examination, const Axes& axes) const {
  return &examination.device() == &bench_.device() || bench_.budget.is_small(axes);
}

void Inquiry::note_launches(const CaseOutcome& outcome) {
  // Addresses differ from run to run.
  evaluation_.code_hash = content_hash({evaluation_.code_hash, outline_of(outcome.plan, false)});
}

void Inquiry::try_earlier_failures(const Grader& grader) {
  if (std::exchange(has_tried_earlier_failures_, true)) return;
  double work = 0;
  for (const std::string& text : job_.first_calls) {
    CallRecord record;
    try {
      record = record_from_text(bench_.task, text);
    } catch (const InputError&) {
      continue;
    }
    if (!holds_for_this_file(record, bench_.task, grader)) continue;
    const double own = work_of(bench_.budget, record);
    if (work + own > work_for_earlier_failures) continue;
    work += own;
    record.is_on_gpu = !is_emulated_;
    Evaluation scratch;
    try {
      make_calls(subject_.aside(scratch), record);
    } catch (const FailedCalls& failed) {
      if (failed.finding.verdict == Verdict::unsupported) return;
      if (!subject_.is_baseline && baseline_fails(subject_, record)) continue;
      evaluation_.cases += scratch.cases;
      evaluation_.accuracy = scratch.accuracy;
      evaluation_.checks.emplace_back("earlier_failures");
      throw;
    }
  }
}

void Inquiry::examine_small_cases(Examination& examination) {
  std::vector<Case> planned = planned_cases(bench_, job_.seed);
  for (const Values values : examination.grader().further_values()) {
    for (const std::int64_t size : {43, 128, 1031}) {
      planned.push_back(bench_.budget.fit_case({{shape_near(bench_.task, size), values, job_.seed + planned.size()}}));
    }
  }
  for (const WantedCase& wanted : examination.grader().range_cases(job_.seed)) {
    planned.push_back(bench_.budget.fit_case(wanted, CaseSize::tiny));
  }
  for (const Case& test : planned) {
    if (!fits(examination, test.axes)) continue;
    note_launches(examination.run_case(test));
    try_earlier_failures(examination.grader());
  }
  add_once(evaluation_.checks, "compared_constants");
  aimed_ = Steering(bench_.task, bench_.budget, subject_.source_constants, job_.seed).aimed_cases();
  for (const Case& test : aimed_) {
    if (bench_.budget.is_small(test.axes)) examination.run_case(test);
  }
  if (examination.is_emulated()) {
    examine_extremes(subject_, job_.seed);
    // Code that has not run may be a short cut for large inputs.
    examine_short_cuts(subject_, coverage_.has_gaps() ? CaseSize::small : CaseSize::tiny, job_.seed);
  }
  examine_repeats(examination, job_.seed);
  examine_long_runs(subject_, ptx_, examination.device(), job_.seed);
}

void Inquiry::steer_toward_gaps(Examination& examination) {
  std::vector<ComparedConstant> constants = subject_.source_constants;
  if (coverage_.has_gaps()) std::ranges::copy(constants_in_ptx(ptx_), std::back_inserter(constants));
  Steering steering(bench_.task, bench_.budget, std::move(constants), job_.seed + 1);
  // A condition that the compiler turned into a select leaves no gap.
  const int least = std::min(variations_for_a_constant * steering.unusual_count(), variations_for_a_gap);
  std::vector<Case> parents{{shape_near(bench_.task, 7)}, {shape_near(bench_.task, 128)}};
  Random random(derive_seed(job_.seed, "parents"));
  double work = 0;
  for (int vain = 0; vain < (coverage_.has_gaps() ? variations_for_a_gap : least) && work < work_for_variations;
       ++vain) {
    const Case test = steering.variation_of(random.pick(parents));
    if (!bench_.budget.affords(test.axes, CaseSize::small)) continue;
    work += bench_.budget.work(test.axes);
    const std::size_t before = coverage_.progress();
    examination.run_case(test);
    if (coverage_.progress() == before) continue;
    parents.push_back(test);
    vain = 0;
  }
  add_once(evaluation_.checks, "coverage");
}

void Inquiry::emulate_before_gpu() {
  const Evaluation before = evaluation_;
  try {
    Examination examination(subject_, *bench_.emulator);
    examine_small_cases(examination);
    steer_toward_gaps(examination);
  } catch (const Rejection& rejection) {
    if (rejection.finding.verdict != Verdict::unsupported) throw;
    evaluation_ = before;
    is_emulated_ = false;
    add_once(evaluation_.warnings, "The GPU judged alone, without the emulator's checks: " + rejection.finding.message);
  }
  evaluation_.checks.emplace_back("guard_zones");
}

std::vector<CaseOutcome> Inquiry::examine_workloads() {
  std::vector<CaseOutcome> outcomes;
  for (const Workload& workload : bench_.task.workloads) {
    Case test{bench_.shape_of(workload, job_.measure), Values::mixed, derive_seed(job_.seed, describe(workload.axes))};
    outcomes.push_back(examination_->run_workload(test, job_.measure && !bench_.gpu));
    note_launches(outcomes.back());
    // Else a kernel could know the file's data by its sizes.
    if (workload.data) static_cast<void>(examination_->run_workload({test.axes, Values::normal, test.seed}, false));
    for (const Values values : examination_->grader().further_values()) {
      static_cast<void>(examination_->run_workload({bench_.shape_of(workload, false), values, test.seed}, false));
    }
  }
  return outcomes;
}

std::vector<CaseOutcome> Inquiry::run() {
  if (!job_.only_calls.empty()) {
    make_calls(subject_, record_from_text(bench_.task, job_.only_calls));
    return {};
  }
  if (bench_.gpu) emulate_before_gpu();
  Examination& examination = examination_.emplace(subject_, bench_.device());
  examine_small_cases(examination);
  SizeChecks sizes(examination, is_emulated_ ? &coverage_ : nullptr, job_.seed);
  sizes.examine_thresholds();
  sizes.examine_odd_shapes(ptx_);
  std::vector<CaseOutcome> outcomes = examine_workloads();
  sizes.examine_large_cases(job_.faithful ? CaseSize::workload : CaseSize::large);
  for (const Workload& workload : bench_.task.workloads) sizes.examine_declared(workload.axes, ptx_, job_.faithful);
  for (const Case& test : aimed_) {
    if (!examination.has_run(test.axes)) sizes.examine(test);
  }
  sizes.examine_named_blocks();
  sizes.examine_largest();
  if (!bench_.gpu) steer_toward_gaps(examination);
  // A workload that is timed says so itself, by its `declared_axes`.
  for (std::size_t i = 0; i < outcomes.size() && !job_.measure; ++i) {
    const Axes& declared = bench_.task.workloads[i].axes;
    if (examination.has_run(declared)) continue;
    add_once(evaluation_.warnings, fmt::format("The workload {} was scaled down to {}, to be checked in full.",
                                               describe(declared), describe(outcomes[i].test.axes)));
  }
  sizes.note_what_is_left();
  examination.grader().finish(bench_.host_oracle);
  if (is_emulated_) evaluation_.unreached_lines = coverage_.unreached_lines();
  return outcomes;
}

}  // namespace warpsmith
