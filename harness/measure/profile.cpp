#include "harness/measure/profile.hpp"

#include <algorithm>
#include <cmath>

#include "harness/measure/counter_totals.hpp"
#include "harness/measure/diagnosis.hpp"
#include "harness/measure/median_interval.hpp"
#include "harness/measure/occupancy.hpp"
#include "harness/measure/time_model.hpp"
#include "harness/measure/waste.hpp"

namespace warpsmith {
namespace {

KernelProfile& kernel_entry(std::vector<KernelProfile>& kernels, const DeviceSpec& device, const Launch& launch) {
  const KernelInfo& info = *launch.kernel;
  for (KernelProfile& known : kernels) {
    if (known.name != info.name || known.shape != launch.shape) continue;
    ++known.launches;
    return known;
  }
  const auto threads = static_cast<int>(launch.shape.block.count());
  const Occupancy fit = occupancy(device, info, threads, launch.shape.dynamic_shared_bytes);
  const double waves = static_cast<double>(launch.shape.grid.count()) / (device.sms * fit.blocks_per_sm);
  const double warps = fit.blocks_per_sm * std::ceil(threads / 32.0) * std::min(waves, 1.0);
  return kernels.emplace_back(
      KernelProfile{.name = info.name,
                    .shape = launch.shape,
                    .registers = info.registers,
                    .shared_bytes = info.static_shared_bytes + static_cast<int>(launch.shape.dynamic_shared_bytes),
                    .spill_bytes = info.spill_bytes,
                    .occupancy = warps / device.max_warps_per_sm,
                    .occupancy_limit = waves < 1 ? "grid size" : fit.limit,
                    .waves = waves});
}

/// Until now `share` has summed the kernel's time.
void finish_kernel(KernelProfile& kernel, const NamedValues& time_by_bound, double call_us) {
  kernel.share /= call_us;
  kernel.bound = std::ranges::max(time_by_bound, {}, &NamedValues::value_type::second).first;
  std::ranges::stable_sort(kernel.limits_us, std::greater(), &NamedValues::value_type::second);
}

/// The median logarithm of the ratio of interleaved samples.
MedianInterval paired(const Measured& baseline, const Measured& candidate) {
  std::vector<double> ratios;
  for (std::size_t i = 0; i < std::min(baseline.samples_us.size(), candidate.samples_us.size()); ++i) {
    ratios.push_back(std::log(baseline.samples_us[i] / candidate.samples_us[i]));
  }
  return median_interval(std::move(ratios));
}

}  // namespace

WorkloadProfile profile_plan(const DeviceSpec& device, const LaunchPlan& plan,
                             std::optional<std::vector<emulator::LaunchCounters>> counts, bool cold_cache) {
  WorkloadProfile profile;
  if (!counts) {
    for (const Step& step : plan.steps) {
      if (const auto* launch = std::get_if<Launch>(&step.operation)) kernel_entry(profile.kernels, device, *launch);
    }
    return profile;
  }
  for (const auto& [name, member] : emulator::named_counters()) profile.counters.emplace_back(name, 0);
  const double transfers_us = model_transfers_us(device, plan);
  double time = transfers_us;
  NamedValues time_by_bound{{"memory", time}};
  std::map<std::size_t, NamedValues> kernels_time_by_bound;
  const std::vector<CountedLaunch> launches = counted_launches(device, plan, std::move(*counts), cold_cache);
  for (const CountedLaunch& each : launches) {
    const ModelledLaunch model = model_launch(device, each);
    time += model.time_us;
    add_to(time_by_bound, model.bound, model.time_us);
    KernelProfile& kernel = kernel_entry(profile.kernels, device, *each.launch);
    for (const auto& [resource, us] : model.limits_us) add_to(kernel.limits_us, resource, us);
    kernel.share += model.time_us;
    add_to(kernels_time_by_bound[&kernel - profile.kernels.data()], model.bound, model.time_us);
    add_counters(kernel.counters, each.counted.total, each);
    add_counters(profile.counters, each.counted.total, each);
  }
  // Even a call that does nothing is not free, and a ratio needs a time above zero.
  profile.time = Modelled{std::max(time, device.launch_us)};
  profile.bound = std::ranges::max(time_by_bound, {}, &NamedValues::value_type::second).first;
  for (const auto& [index, own] : kernels_time_by_bound) finish_kernel(profile.kernels[index], own, time);
  diagnose(profile, device, launches, transfers_us);
  return profile;
}

Speedup speedup_over_baseline(const std::vector<WorkloadProfile>& workloads) {
  double weights = 0;
  double sum = 0;
  double variance = 0;
  double margin = 0;
  for (const WorkloadProfile& workload : workloads) {
    MedianInterval own{std::log(time_us(workload.baseline_time) / time_us(workload.time))};
    if (const auto* measured = std::get_if<Measured>(&workload.time)) {
      own = paired(std::get<Measured>(workload.baseline_time), *measured);
    } else {
      margin = std::log(least_modelled_gain);
    }
    weights += workload.weight;
    sum += workload.weight * own.middle;
    variance += std::pow(workload.weight * own.half_width, 2);
  }
  const double middle = sum / weights;
  const double half_width = margin + std::sqrt(variance) / weights;
  return {std::exp(middle), std::exp(middle - half_width), std::exp(middle + half_width)};
}

}  // namespace warpsmith
