#include "harness/measure/workload_timer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "harness/measure/time_model.hpp"

namespace warpsmith {
namespace {

/// The rate of the fastest unit that the task's narrowest float type can use.
double peak_tflops(const Task& task, const DeviceSpec& device) {
  std::size_t narrowest = 8;
  for (const Tensor& tensor : task.tensors) {
    if (info(tensor.dtype).is_float()) narrowest = std::min(narrowest, info(tensor.dtype).bytes);
  }
  if (narrowest == 8) return device.fp64_tflops;
  return narrowest == 4 ? device.fp32_tflops : std::max(device.tensor_fp16_tflops, device.fp32_tflops);
}

}  // namespace

WorkloadProfile WorkloadTimer::emulate(const Program& program, const Case& test, std::uint64_t max_blocks) {
  emulator::Emulator& emulator = *bench_.emulator;
  const bool sampled = max_blocks != UINT64_MAX;
  if (sampled) {
    emulator.settings() = {.threads = bench_.threads, .instruction_budget = 20'000'000, .max_blocks = max_blocks};
  } else {
    bench_.prepare(emulator, test.axes);
  }
  emulator.settings().count = true;
  const std::shared_ptr<const Inputs> inputs = bench_.oracle.inputs(test);
  Workspace workspace(bench_.task, test.axes, emulator);
  workspace.load(*inputs);
  LoadedProgram loaded(program, emulator);
  const LaunchPlan plan = loaded.call(workspace.arguments(*inputs));
  return profile_plan(emulator.spec(), plan, emulator.take_counters(), bench_.task.cold_cache);
}

void WorkloadTimer::add_speed_of_light(WorkloadProfile& profile, const Axes& axes) {
  const DeviceSpec& device = bench_.device().spec();
  const Demand demand = bench_.budget.demand(axes);
  profile.axes = axes;
  profile.bytes = demand.bytes;
  profile.flops = demand.flops;
  profile.speed_of_light_us =
      speed_of_light_us(device, demand.bytes, demand.flops, peak_tflops(bench_.task, device), bench_.task.cold_cache);
}

WorkloadProfile WorkloadTimer::model(CaseOutcome checked, const Program& candidate, TrustedProgram& baseline) {
  const Case& test = checked.test;
  WorkloadProfile profile =
      profile_plan(bench_.emulator->spec(), checked.plan, std::move(checked.counts), bench_.task.cold_cache);
  add_speed_of_light(profile, test.axes);
  try {
    const Program& program = baseline.program();
    const std::string key = fmt::format("{} {} {}", program.compiler, test.seed, describe(test.axes));
    if (!baseline_times_.contains(key)) {
      const bool is_baseline = program.launcher == candidate.launcher && program.code.ptx == candidate.code.ptx;
      baseline_times_[key] = is_baseline ? profile.time : emulate(program, test, UINT64_MAX).time;
    }
    profile.baseline_time = baseline_times_[key];
  } catch (const Rejection& rejection) {
    baseline.blame(rejection, test.axes);
  }
  return profile;
}

WorkloadProfile WorkloadTimer::measure(const Case& checked, const Program& candidate, Examination& examination,
                                       TrustedProgram& baseline) {
  const Task& task = bench_.task;
  Gpu& gpu = *bench_.gpu;
  const std::shared_ptr<const Inputs> inputs = bench_.oracle.inputs(checked);
  Workspace original(task, checked.axes, gpu);
  original.load(*inputs);

  // Both use the same tensors, so that neither gains from where its memory lies.
  Workspace live(task, checked.axes, gpu);
  const auto record = [&](LoadedProgram& program) {
    live.load(original, poison);
    CallArguments arguments = live.arguments(*inputs);
    arguments.for_replay = true;
    return program.call(arguments);
  };
  std::optional<LoadedProgram> loaded_baseline;
  LaunchPlan baseline_plan;
  try {
    baseline_plan = record(loaded_baseline.emplace(baseline.program(), gpu));
  } catch (const Rejection& rejection) {
    baseline.blame(rejection, checked.axes);
  }
  const LaunchPlan plan = record(examination.loaded());

  // Samples take turns with other values, unless the plan was shaped by the data that it read back.
  Workspace other(task, checked.axes, gpu);
  const bool fixed_values = plan.bytes_read_back > 0 || baseline_plan.bytes_read_back > 0;
  other.load(fixed_values ? *inputs : draw_inputs(task, {checked.axes, checked.values, checked.seed + 1}));

  std::vector<Measured> times = gpu.time({
      .plans = {&baseline_plan, &plan},
      .cold_cache = task.cold_cache,
      .prepare = [&](std::size_t, int round) { live.load(round % 2 == 0 ? original : other, garbage_for(checked)); },
      .inspect =
          [&, inspected = 2 * static_cast<int>(2 + checked.seed % 3)](std::size_t which, int round) {
            if (which == 1 && round == inspected) examination.check(checked, live);
          },
  });

  WorkloadProfile profile;
  try {
    profile = emulate(candidate, checked, 32);
  } catch (const Rejection&) {
    // A sample of the blocks proves nothing, and the GPU has judged them all.
    profile = profile_plan(gpu.spec(), plan, std::nullopt, task.cold_cache);
  }
  const CounterRequest request{&plan, CounterTier::quick, task.cold_cache, [&] { live.load(original, poison); }};
  for (const auto& counter : gpu.count(request).value_or(HardwareCounters())) profile.counters.emplace_back(counter);
  profile.baseline_time = std::move(times[0]);
  profile.time = std::move(times[1]);
  add_speed_of_light(profile, checked.axes);
  if (profile.bound.empty()) {
    const bool moves_more =
        profile.bytes / gpu.spec().dram_gb_per_s * 1e3 > profile.flops / peak_tflops(task, gpu.spec());
    profile.bound = moves_more ? "memory" : "compute";
  }
  return profile;
}

}  // namespace warpsmith
