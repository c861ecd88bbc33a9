#include "harness/measure/profile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/measure/occupancy.hpp"
#include "harness/measure/time_model.hpp"

namespace warpsmith {
namespace {

using emulator::Counters;

/// A modelled gain below this is a tie. A judgement: the model has not been fitted to measured times.
constexpr double modelled_margin = 1.03;

void add_to(NamedValues& totals, const std::string& name, double value) {
  const auto found = std::ranges::find(totals, name, &NamedValues::value_type::first);
  (found != totals.end() ? *found : totals.emplace_back(name, 0)).second += value;
}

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

double ratio(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

/// The lines that waste at least a twentieth of some resource, the worst first.
std::vector<Hotspot> hotspots(const std::map<int, Counters>& lines) {
  Counters all;
  for (const auto& [line, own] : lines) all += own;
  const std::uint64_t all_sectors = all.global_load_sectors + all.global_store_sectors;
  const std::uint64_t all_wavefronts = all.global_wavefronts + all.shared_wavefronts + all.local_wavefronts;

  std::multimap<double, Hotspot, std::greater<>> ranked;
  for (const auto& [line, own] : lines) {
    const std::uint64_t sectors = own.global_load_sectors + own.global_store_sectors;
    const double used = ratio(own.global_bytes_requested, 32 * sectors);
    if (used < 0.7) {
      ranked.emplace(
          ratio(sectors, all_sectors) * (1 - used),
          Hotspot{line, fmt::format("uncoalesced: {:.0f}% of the bytes in each sector are used", 100 * used)});
    }
    const double ways = ratio(own.shared_wavefronts, own.shared_wavefronts - own.shared_bank_conflicts);
    ranked.emplace(ratio(own.shared_bank_conflicts, all_wavefronts),
                   Hotspot{line, fmt::format("bank conflicts: {:.1f} times the fewest wavefronts", ways)});
    ranked.emplace(ratio(own.local_wavefronts, all_wavefronts),
                   Hotspot{line, "local memory: an array with a run-time index cannot stay in registers"});
    const double lanes = ratio(own.thread_instructions, own.warp_instructions);
    ranked.emplace(ratio(own.warp_instructions, all.warp_instructions) * (1 - lanes / 32),
                   Hotspot{line, fmt::format("divergence: {:.1f} of 32 lanes are active", lanes)});
    const double share = ratio(own.issue_slots, all.issue_slots);
    ranked.emplace(share - 0.15, Hotspot{line, fmt::format("{:.0f}% of all instructions", 100 * share)});
  }
  std::vector<Hotspot> worst;
  for (const auto& [waste, spot] : ranked) {
    if (waste >= 0.05 && spot.line > 0 && worst.size() < 6) worst.push_back(spot);
  }
  return worst;
}

struct LogRatio {
  double middle = 0;
  double half_width = 0;
};

/// The median ratio of interleaved samples. Its 95% interval comes from their order, and assumes no distribution.
LogRatio paired(const Measured& baseline, const Measured& candidate) {
  std::vector<double> ratios;
  for (std::size_t i = 0; i < std::min(baseline.samples_us.size(), candidate.samples_us.size()); ++i) {
    ratios.push_back(std::log(baseline.samples_us[i] / candidate.samples_us[i]));
  }
  if (ratios.size() < 6) return {median(ratios), HUGE_VAL};
  std::ranges::sort(ratios);
  const auto count = static_cast<double>(ratios.size());
  const auto outside = static_cast<std::size_t>(std::max((count - 1.96 * std::sqrt(count)) / 2 - 0.5, 0.0));
  const double middle = median(ratios);
  return {middle, std::max(middle - ratios[outside], ratios[ratios.size() - 1 - outside] - middle)};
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
  double time = model_transfers_us(device, plan);
  NamedValues time_by_bound{{"memory", time}};
  std::map<int, Counters> lines;
  for (const CountedLaunch& each : counted_launches(plan, std::move(*counts))) {
    const ModelledLaunch model = model_launch(device, each, cold_cache);
    time += model.time_us;
    add_to(time_by_bound, model.bound, model.time_us);
    KernelProfile& kernel = kernel_entry(profile.kernels, device, *each.launch);
    for (const auto& [resource, us] : model.limits_us) add_to(kernel.limits_us, resource, us);
    const double scale = ratio(each.launch->shape.grid.count(), each.counted.blocks_run);
    for (const auto& [name, member] : emulator::named_counters()) {
      add_to(profile.counters, name, std::round(scale * static_cast<double>(each.counted.total.*member)));
    }
    for (const auto& [line, own] : each.counted.by_line) lines[line] += own;
  }
  // Even a call that does nothing is not free, and a ratio needs a time above zero.
  profile.time = Modelled{std::max(time, device.launch_us)};
  profile.bound = std::ranges::max(time_by_bound, {}, &NamedValues::value_type::second).first;
  profile.hotspots = hotspots(lines);
  return profile;
}

Speedup speedup_over_baseline(const std::vector<WorkloadProfile>& workloads) {
  double weights = 0;
  double sum = 0;
  double variance = 0;
  double margin = 0;
  for (const WorkloadProfile& workload : workloads) {
    LogRatio own{std::log(time_us(workload.baseline_time) / time_us(workload.time))};
    if (const auto* measured = std::get_if<Measured>(&workload.time)) {
      own = paired(std::get<Measured>(workload.baseline_time), *measured);
    } else {
      margin = std::log(modelled_margin);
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
