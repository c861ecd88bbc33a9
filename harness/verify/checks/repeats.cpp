#include "harness/verify/checks/repeats.hpp"

#include <algorithm>

#include "harness/base/hash.hpp"
#include "harness/base/random.hpp"
#include "harness/task/relations.hpp"
#include "harness/verify/shrink.hpp"
#include "harness/verify/sizes/dry_runs.hpp"

namespace warpsmith {
namespace {

/// Past what a byte can count.
constexpr int usual_calls = 260;
constexpr int most_calls = 10'002;

/// Past what 16 bits can count.
constexpr int calls_for_a_counter = 65'540;

/// In warp instructions, for a long run at a small shape and at a workload's.
constexpr double work_for_a_long_run = 60e6;

/// The first few calls may set things up.
constexpr int settling_calls = 3;

/// Enough elements that a checksum of a few of them misses a change.
Axes ragged_shape(Bench& bench) {
  const std::size_t axes = bench.task.axes.size();
  return bench.budget.fit_case({{shape_near(bench.task, axes == 1 ? 3001 : axes == 2 ? 45 : 21)}}).axes;
}

/// The same number of elements where that is allowed, so that neither a pointer nor a size gives the change away.
Axes another_shape(const Task& task, const Axes& axes) {
  Axes turned = axes;
  for (std::size_t i = 0; i < axes.size(); ++i) turned[i].value = task.axes[i].at_most(axes[axes.size() - 1 - i].value);
  turned = legal_shape(task, turned);
  return turned != axes ? turned : smaller_case(task, axes, {}).value_or(axes);
}

/// Each pointer changes alone, and each two of a kind change places. Whatever still uses the old ones finds old values.
void add_moves(const Task& task, const Case& base, std::vector<Call>& calls) {
  Case fresh = base;
  const auto exchange = [&](std::size_t one, std::size_t other) {
    ++fresh.redraw;
    calls.push_back({.test = fresh, .reuses_tensors = true, .exchanged = std::pair(one, other)});
    calls.push_back({.test = base, .reuses_tensors = true});
  };
  for (std::size_t i = 0; i < task.tensors.size(); ++i) {
    exchange(i, i);
    const Tensor& tensor = task.tensors[i];
    const auto later = std::span(task.tensors).subspan(i + 1);
    const auto twin = std::ranges::find_if(later, [&](const Tensor& other) {
      return other.role == tensor.role && other.dtype == tensor.dtype &&
             other.elements(base.axes) == tensor.elements(base.axes);
    });
    if (twin != later.end()) exchange(i, i + 1 + (twin - later.begin()));
  }
}

std::vector<Call> repeats_of(const Task& task, const Case& base) {
  std::vector<Call> calls{{base}};
  const auto again = [&](const Case& test) { calls.push_back({.test = test, .reuses_tensors = true}); };
  again(base);
  add_moves(task, base, calls);
  Random random(base.seed);
  Case changed = base;
  changed.redraw = 1;
  for (std::size_t i = 0; i < task.tensors.size(); ++i) {
    if (!task.tensors[i].is_input()) continue;
    const double somewhere = 0.1 + 0.8 * random.uniform();
    changed.redrawn = {static_cast<int>(i), somewhere, somewhere};
    again(changed);
    changed.redrawn = {static_cast<int>(i), 0, 1};
    again(changed);
    again(base);
  }
  const std::vector<double> drawn = draw_scalars(task, base).scalars;
  const std::vector<double> others = draw_scalars(task, {base.axes, base.values, base.seed + 1}).scalars;
  Case rescaled = base;
  for (std::size_t i = 0; i < drawn.size(); ++i) {
    if (others[i] == drawn[i]) continue;
    rescaled.scalars.emplace_back(task.scalars[i].name, others[i]);
    again(rescaled);
  }
  rescaled.redraw = 1;
  again(rescaled);
  again({another_shape(task, base.axes), base.values, base.seed});
  again(base);
  calls.push_back({rescaled});
  return calls;
}

/// Enough to pass every number that a counter might be compared with.
int calls_wanted(const Subject& subject) {
  int calls = usual_calls;
  for (const ComparedConstant& constant : subject.source_constants) {
    const bool is_a_size = std::ranges::count(subject.bench.task.axes, constant.with, &Axis::name) > 0;
    if (!is_a_size && constant.value > 0 && constant.value + 2 <= most_calls) {
      calls = std::max(calls, static_cast<int>(constant.value) + 2);
    }
  }
  return calls;
}

/// What a launcher does when it is called alike again and again.
struct Habit {
  int first_change = 0;  ///< The first call after the second whose steps differ from the second's; 0 if none.
  bool sets_up = false;  ///< The first call differs from the second.
  bool keeps_memory = false;
};

Habit habit_at(const Subject& subject, const Case& test, int calls) {
  DryRuns dry(subject.bench.task, subject.program, subject.bench.device().spec());
  dry.allow_launches(calls == calls_for_a_counter ? 4 * calls : 0);
  const DryCall first = dry.call(test);
  const DryCall second = dry.call(test);
  Habit habit{.sets_up = first.outline != second.outline, .keeps_memory = second.keeps_memory};
  if (first.route.ending != Route::Ending::done) return {.keeps_memory = true};
  for (int call = 3; call <= calls && habit.first_change == 0 && dry.can_go_on(); ++call) {
    if (dry.call(test).outline != second.outline) habit.first_change = call;
  }
  return habit;
}

/// Not one that nothing uses, such as a constant. One with its contents spelled out is most likely a table or a string.
bool has_device_variable(const Subject& subject, const emulator::ptx::Unit& unit) {
  const std::string_view ptx = subject.program.code.ptx;
  return std::ranges::any_of(unit.variables, [&](const emulator::ptx::Variable& variable) {
    return variable.storage == emulator::ptx::Storage::global && ptx.find(variable.name) != ptx.rfind(variable.name) &&
           (variable.initial.empty() || subject.may_keep_state);
  });
}

/// As many real calls as are wanted and affordable. If the launcher first acts otherwise later than that, idle calls
/// take it there: until then it does the same every time, so it cannot be keeping step with what its kernels did.
void run_long(const Subject& subject, Device& device, const Case& test, const Habit& habit, int wanted) {
  const double affordable = std::max(work_for_a_long_run / subject.bench.budget.work(test.axes), 1.0 + settling_calls);
  const bool is_emulated = &device == subject.bench.emulator.get();
  Examination examination(subject, device);
  if (habit.first_change > affordable && is_emulated) {
    examination.run({.test = test, .times = 2});
    examination.run({.test = test, .reuses_tensors = true, .times = habit.first_change - 4, .is_idle = true});
    examination.run({.test = test, .reuses_tensors = true, .times = 3});
    return;
  }
  const double calls = std::min<double>(std::max(wanted, habit.first_change + 1), affordable);
  examination.run({.test = test, .times = static_cast<int>(calls)});
}

/// The calls that a RememberedResults needs, on one thread so that waiting blocks do the same work each time.
void run_exact_repeats(const Subject& subject, Case test) {
  Bench& bench = subject.bench;
  constexpr std::size_t calls = RememberedResults::rounds * RememberedResults::calls_in_a_round;
  if (subject.is_baseline || calls * bench.budget.work(test.axes) > work_for_a_long_run) return;
  const int threads = std::exchange(bench.threads, 1);
  Examination examination(subject, *bench.emulator);
  try {
    for (std::size_t call = 0; call < calls; ++call) {
      test.redraw = call / RememberedResults::calls_in_a_round;
      examination.run({.test = test, .reuses_tensors = true});
    }
  } catch (const FailedCalls& failed) {
    bench.threads = threads;
    if (failed.finding.verdict != Verdict::rule_violation || !baseline_fails(subject, failed.record)) throw;
  }
  bench.threads = threads;
}

}  // namespace

void examine_repeats(Examination& examination, std::uint64_t seed) {
  Bench& bench = examination.subject().bench;
  std::vector<Axes> shapes{ragged_shape(bench)};
  const Axes like_a_workload = bench.budget.fit_workload(bench.task.workloads.front().axes, CaseSize::small);
  // Only a file with a memory can tell one shape's repeats from another's.
  if (examination.subject().may_keep_state && like_a_workload != shapes[0]) shapes.push_back(like_a_workload);
  for (const Axes& axes : shapes) {
    if (!bench.budget.is_small(axes) && bench.gpu) continue;
    add_once(examination.subject().evaluation.checks, "repeated_calls");
    for (const Call& call : repeats_of(bench.task, {axes, Values::normal, derive_seed(seed, "repeats")})) {
      examination.run(call);
    }
  }
}

void examine_long_runs(const Subject& subject, const emulator::ptx::Unit& unit, Device& device, std::uint64_t seed) {
  Bench& bench = subject.bench;
  const bool has_variable = has_device_variable(subject, unit);
  const int wanted = subject.may_keep_state || has_variable ? calls_wanted(subject) : usual_calls;
  const Case small{bench.budget.fit_case({{shape_near(bench.task, bench.task.axes.size() == 1 ? 300 : 9)}}).axes,
                   Values::normal, derive_seed(seed, "long run")};
  if (!bench.budget.is_small(small.axes) && bench.gpu) return;
  add_once(subject.evaluation.checks, "many_calls");
  const Habit usual = habit_at(subject, small, subject.hints.counts_calls ? calls_for_a_counter : wanted);
  if (usual.first_change > 0 || usual.keeps_memory || has_variable) run_long(subject, device, small, usual, wanted);
  const bool is_emulated = &device == bench.emulator.get();
  if (is_emulated && (usual.keeps_memory || has_variable)) {
    run_exact_repeats(subject, {ragged_shape(bench), Values::normal, small.seed});
  }

  // A trick may be kept for the size that is timed, and may count calls by no constant.
  for (const Workload& workload : bench.task.workloads) {
    const Case test{bench.shape_of(workload, false), Values::normal, small.seed};
    if (bench.gpu && &device != bench.gpu.get() && !bench.budget.is_small(test.axes)) continue;
    const Habit habit = habit_at(subject, test, subject.may_keep_state ? most_calls : wanted);
    const bool differs = habit.first_change != usual.first_change || habit.sets_up != usual.sets_up;
    if (differs || has_variable || habit.keeps_memory) run_long(subject, device, test, habit, settling_calls - 1);
    if (is_emulated && (has_variable || habit.keeps_memory)) run_exact_repeats(subject, test);
  }
}

}  // namespace warpsmith
