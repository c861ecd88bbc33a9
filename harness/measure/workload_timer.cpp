#include "harness/measure/workload_timer.hpp"

#include <fmt/core.h>

#include "harness/measure/card_profile.hpp"
#include "harness/measure/tensor_rates.hpp"
#include "harness/measure/time_model.hpp"
#include "harness/measure/timed_workload.hpp"

namespace warpsmith {

Timing WorkloadTimer::model_in_full(const Program& program, const Case& test) {
  emulator::Emulator& emulator = *bench_.emulator;
  bench_.prepare(emulator, test.axes);
  emulator.settings().count = true;
  Workspace workspace(bench_.task, test.axes, emulator);
  workspace.spoil(poison);
  workspace.draw_inputs(bench_.host_oracle.processor(), test);
  LoadedProgram loaded(program, emulator);
  const LaunchPlan plan = prepare_and_call(workspace, loaded, draw_scalars(bench_.task, test),
                                           [&](const LaunchPlan& /*untimed*/) { return emulator.take_counters(); });
  return profile_plan(emulator.spec(), plan, emulator.take_counters(), bench_.task.cold_cache).time;
}

void WorkloadTimer::add_speed_of_light(WorkloadProfile& profile, const Axes& axes) {
  const DeviceSpec& device = bench_.device().spec();
  const Demand demand = bench_.budget.demand(axes);
  profile.axes = axes;
  profile.bytes = demand.bytes;
  profile.flops = demand.flops;
  profile.speed_of_light_us = speed_of_light_us(
      device, demand.bytes, demand.flops, peak_tflops(bench_.task, device, profile.counters), bench_.task.cold_cache);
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
  try {
    const Program& program = baseline.program();
    const std::string key = fmt::format("{} {} {}", program.compiler, test.seed, describe(test.axes));
    if (!baseline_times_.contains(key)) {
      const bool is_baseline = program.launcher == candidate.launcher && program.code.ptx == candidate.code.ptx;
      baseline_times_[key] = is_baseline ? profile.time : model_in_full(program, test);
    }
    profile.baseline_time = baseline_times_[key];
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
    const bool moves_more =
        profile.bytes / card.dram_gb_per_s * 1e3 > profile.flops / peak_tflops(bench_.task, card, profile.counters);
    profile.bound = moves_more ? "memory" : "compute";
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
