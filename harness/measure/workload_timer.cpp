#include "harness/measure/workload_timer.hpp"

#include <fmt/core.h>

#include "harness/measure/card_profile.hpp"
#include "harness/measure/machine_code.hpp"
#include "harness/measure/speed_of_light.hpp"
#include "harness/measure/timed_workload.hpp"
#include "harness/measure/waste.hpp"
#include "harness/verify/cases/shapes.hpp"
#include "harness/verify/sizes/block_sample.hpp"

namespace warpsmith {
namespace {

bool is_same_program(const Program& one, const Program& other) {
  return one.launcher == other.launcher && one.code.ptx == other.code.ptx;
}

/// What only the task can tell: that doubles are meant, and that no mend passes the speed of light.
void fit_hotspots_to_task(WorkloadProfile& profile, const Task& task) {
  if (std::ranges::count(task.tensors, DType::f64, &Tensor::dtype) > 0) {
    std::erase_if(profile.hotspots, [](const Hotspot& spot) { return is_of_kind(spot, Waste::fp64); });
  }
  rank_hotspots(profile.hotspots, 1 / profile.speed_of_light_share());
}

/// The counts of the call, without those of `prepare`, are left in the emulator.
LaunchPlan emulate_call(Bench& bench, LoadedProgram& program, const Case& test, bool counts) {
  emulator::Emulator& emulator = *bench.emulator;
  bench.prepare(emulator, test.axes);
  emulator.settings().count = counts;
  Workspace workspace = Workspace::placed_for(bench.task, test, emulator);
  workspace.spoil(poison);
  workspace.draw_inputs(bench.host_oracle.processor(), test);
  return prepare_and_call(workspace, program, draw_scalars(bench.task, test),
                          [&](const LaunchPlan& /*untimed*/) { return emulator.take_counters(); });
}

/// A candidate's time never holds what only its first call does, such as filling a table, so nor may the baseline's.
Timing model_later_call(Bench& bench, const Program& program, const Case& test) {
  constexpr std::int64_t first_call_size = 128;
  const Case first = bench.budget.fit_case({{shape_near(bench.task, first_call_size), Values::mixed, test.seed}});
  emulator::Emulator& emulator = *bench.emulator;
  std::optional<LoadedProgram> loaded(std::in_place, program, emulator);
  try {
    emulate_call(bench, *loaded, first, false);
  } catch (const Rejection&) {
    loaded.emplace(program, emulator);  // It need only work at the size that is timed.
  }
  const LaunchPlan plan = emulate_call(bench, *loaded, test, true);
  return profile_plan(emulator.spec(), plan, emulator.take_counters(), bench.task.cold_cache).time;
}

}  // namespace

Timing WorkloadTimer::baseline_time(const Program& baseline, const Case& test) {
  for (const BaselineTime& known : baseline_times_) {
    if (known.compiler == baseline.compiler && known.test == test) return known.time;
  }
  baseline_times_.push_back({baseline.compiler, test, model_later_call(bench_, baseline, test)});
  return baseline_times_.back().time;
}

void WorkloadTimer::add_speed_of_light(WorkloadProfile& profile, const Axes& axes) {
  const std::string key = describe(axes);
  if (!needed_work_.contains(key)) needed_work_.emplace(key, needed_work(bench_, axes));
  profile.axes = axes;
  set_speed_of_light(profile, bench_.task, bench_.device().spec(), needed_work_.at(key));
}

std::optional<WorkloadProfile> WorkloadTimer::model_sample(const Program& candidate, const Program& baseline,
                                                           const Case& test) {
  std::optional<WorkloadProfile> profile = profile_sample(bench_, candidate, test);
  if (!profile) return std::nullopt;
  const std::optional<WorkloadProfile> other =
      is_same_program(candidate, baseline) ? profile : profile_sample(bench_, baseline, test);
  if (!other) return std::nullopt;
  profile->baseline_time = other->time;
  profile->declared_axes = test.axes;
  add_speed_of_light(*profile, test.axes);
  fit_hotspots_to_task(*profile, bench_.task);
  return profile;
}

void WorkloadTimer::add_details(const Job& job, const Program& candidate, TrustedProgram& baseline,
                                Evaluation& evaluation) {
  for (const WorkloadProfile& checked : evaluation.workloads) {
    if (!job.declared_size || checked.axes == checked.declared_axes) continue;
    if (auto sampled = model_sample(candidate, baseline.program(), {checked.declared_axes, Values::mixed, job.seed})) {
      sampled->weight = checked.weight;
      evaluation.sampled_workloads.push_back(std::move(*sampled));
    } else {
      evaluation.warnings.push_back(
          fmt::format("No sample of blocks could be run at {}.", describe(checked.declared_axes)));
    }
  }
  if (job.disassemble) add_machine_code(evaluation, candidate.code);
}

WorkloadProfile WorkloadTimer::model(CaseOutcome checked, const Program& candidate, TrustedProgram& baseline) {
  const Case& test = checked.test;
  WorkloadProfile profile =
      profile_plan(bench_.emulator->spec(), checked.plan, std::move(checked.counts), bench_.task.cold_cache);
  if (checked.prepare_plan) {
    profile.prepare_time =
        profile_plan(bench_.emulator->spec(), *checked.prepare_plan, std::move(checked.prepare_counts), true).time;
  }
  add_speed_of_light(profile, test.axes);
  fit_hotspots_to_task(profile, bench_.task);
  try {
    const Program& program = baseline.program();
    profile.baseline_time = is_same_program(program, candidate) ? profile.time : baseline_time(program, test);
  } catch (const Rejection& rejection) {
    baseline.blame(rejection, test.axes);
  }
  return profile;
}

WorkloadProfile WorkloadTimer::measure(const Case& checked, Examination& examination, TrustedProgram& baseline,
                                       std::optional<WorkloadProfile> emulated, CounterTier tier) {
  const DeviceSpec& card = bench_.gpu->spec();
  const Program* other = nullptr;
  try {
    other = &baseline.program();
  } catch (const Rejection& rejection) {
    baseline.blame(rejection, checked.axes);
  }

  TimedWorkload timed(bench_, checked, examination);
  WorkloadProfile profile =
      emulated ? std::move(*emulated) : profile_plan(card, timed.plan(), std::nullopt, bench_.task.cold_cache);
  add_speed_of_light(profile, checked.axes);
  if (!emulated) {
    profile.bound = profile.intensity() < profile.roofline.ridge() ? "memory" : "compute";
    profile.counter_source = CounterSource::card;
  }
  try {
    TimedWorkload::Times times = timed.time_against(*other);
    profile.baseline_time = std::move(times.other);
    profile.time = std::move(times.candidate);
  } catch (const TimedWorkload::OthersFault& fault) {
    baseline.blame(fault.rejection, checked.axes);
  }
  profile.prepare_time = timed.time_prepare();
  add_card_counters(profile, timed.count(tier).value_or(HardwareCounters()));
  fit_hotspots_to_task(profile, bench_.task);
  return profile;
}

const RivalLibrary& WorkloadTimer::library_of(const Rival& rival) {
  if (!unbuilt_rivals_.contains(rival.name)) {
    try {
      return rivals_.try_emplace(rival.name, bench_.task, rival, bench_.gpu->spec().architecture()).first->second;
    } catch (const Rejection& rejection) {
      unbuilt_rivals_.emplace(rival.name, rejection);
    }
  }
  throw TimedWorkload::OthersFault{unbuilt_rivals_.at(rival.name)};
}

std::optional<RivalProfile> WorkloadTimer::measure(const Case& checked, Examination& examination, const Rival& rival,
                                                   std::vector<std::string>& warnings) {
  const auto warn = [&](std::string_view reason) {
    add_once(warnings, fmt::format("The rival {} was not timed: {}", rival.name, reason));
  };
  try {
    const RivalLibrary& library = library_of(rival);
    TimedWorkload timed(bench_, checked, examination);
    const auto [theirs, ours] =
        timed.time_against(LibraryCall{rival.name, [&] { library.call(timed.arguments().words); }});
    return RivalProfile{rival.name, theirs, speedup_over_baseline({{.time = ours, .baseline_time = theirs}})};
  } catch (const TimedWorkload::OthersFault& fault) {
    warn(fault.rejection.what());
  } catch (const EnvironmentError& error) {
    warn(error.what());
  }
  return std::nullopt;
}

}  // namespace warpsmith
