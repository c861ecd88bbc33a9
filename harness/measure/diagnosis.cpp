#include "harness/measure/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/measure/counter_totals.hpp"
#include "harness/measure/mends.hpp"
#include "harness/measure/time_model.hpp"
#include "harness/measure/waste.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t most_launches_studied = 8;  ///< Of one kernel.

// A hidden fault is listed if it takes this much of some resource, and that is this much of the call's time.
constexpr double least_hidden_waste = 0.2;
constexpr double least_hidden_share = 0.01;

/// Each line's shares of the time, by the name of each kernel that runs it.
using KernelShares = std::map<int, NamedValues>;

/// One that stands for `weight` launches like it.
struct StudiedLaunch {
  const CountedLaunch* launch;
  ModelledLaunch model;
  double weight = 1;
};

/// A few, drawn evenly from the time that all take.
std::vector<StudiedLaunch> representatives(std::vector<StudiedLaunch> all) {
  if (all.size() <= most_launches_studied) return all;
  double total_us = 0;
  for (const StudiedLaunch& each : all) total_us += each.model.time_us;
  const double step_us = total_us / most_launches_studied;
  std::vector<StudiedLaunch> chosen;
  double passed_us = 0;
  for (StudiedLaunch& each : all) {
    const double steps_before = std::round(passed_us / step_us);
    passed_us += each.model.time_us;
    each.weight = (std::round(passed_us / step_us) - steps_before) * step_us / each.model.time_us;
    if (each.weight > 0) chosen.push_back(std::move(each));
  }
  return chosen;
}

class Diagnosis {
 public:
  Diagnosis(const DeviceSpec& device, double call_us) : device_(device), call_us_(call_us) {}

  /// Empty if the kernel's launches do not have this waste, or too little of it.
  [[nodiscard]] std::optional<Hotspot> try_mend(const Mend& mend, const std::vector<StudiedLaunch>& launches) const {
    std::optional<Hotspot> worst;
    double worst_us = 0;
    double saved_us = 0;
    bool is_sizeable = false;
    for (const auto& [original, before, weight] : launches) {
      WhatIf mended{device_, *original->launch->kernel, original->launch->shape, original->counted};
      std::optional<Hotspot> spot = mend.apply(mended);
      if (!spot) continue;
      spot->kernel = mended.kernel.name;
      const Launch launch{nullptr, &mended.kernel, mended.shape};
      const ModelledLaunch after = model_launch(device_, {&launch, std::move(mended.counted)});
      saved_us += weight * (before.time_us - after.time_us);
      is_sizeable = is_sizeable || frees_a_resource(before, after, weight);
      if (weight * before.time_us <= worst_us) continue;
      worst_us = weight * before.time_us;
      worst = std::move(spot);
    }
    if (!worst) return std::nullopt;
    worst->gain = gain_of(saved_us);
    return is_worth_mending(*worst) || (mend.is_plain_fault && is_sizeable) ? worst : std::nullopt;
  }

  /// A line has its part of each resource, and the busiest resources count for most.
  void add_line_costs(const StudiedLaunch& studied, KernelShares& shares) const {
    const std::map<int, NamedValues> lines = limits_by_line(*studied.launch);
    NamedValues sums;
    for (const auto& [line, limits] : lines) {
      for (const auto& [resource, us] : limits) add_to(sums, resource, us);
    }
    double all_weights = 0;
    for (const auto& [resource, us] : studied.model.limits_us) all_weights += resource == "launch" ? 0 : us * us * us;
    const double share = studied.weight * (studied.model.time_us - device_.launch_us) / call_us_;
    for (const auto& [line, limits] : lines) {
      for (const auto& [resource, us] : limits) {
        const double weight = std::pow(value_named(studied.model.limits_us, resource).value_or(0), 3) / all_weights;
        add_to(shares[line], studied.launch->launch->kernel->name,
               share * weight * us / value_named(sums, resource).value());
      }
    }
  }

  [[nodiscard]] double gain_of(double saved_us) const {
    return call_us_ / std::max(call_us_ - saved_us, device_.launch_us);
  }

 private:
  [[nodiscard]] bool frees_a_resource(const ModelledLaunch& before, const ModelledLaunch& after, double weight) const {
    return std::ranges::any_of(before.limits_us, [&](const auto& limit) {
      const double freed_us = limit.second - value_named(after.limits_us, limit.first).value_or(0);
      return freed_us >= least_hidden_waste * limit.second && weight * freed_us >= least_hidden_share * call_us_;
    });
  }

  /// What each line alone would take of each resource, beyond what an empty kernel does.
  [[nodiscard]] std::map<int, NamedValues> limits_by_line(const CountedLaunch& whole) const {
    CountedLaunch alone = whole;
    alone.counted.by_line.clear();
    const auto limits_of = [&](const emulator::Counters& counters) {
      const auto atomics = static_cast<double>(whole.counted.total.global_atomic_operations);
      const double part = static_cast<double>(counters.global_atomic_operations) / std::max(atomics, 1.0);
      alone.counted.hottest_atomic =
          static_cast<std::uint64_t>(part * static_cast<double>(whole.counted.hottest_atomic));
      alone.counted.total = counters;
      return model_launch(device_, alone).limits_us;
    };
    const NamedValues idle = limits_of({});
    std::map<int, NamedValues> lines;
    for (const auto& [line, counters] : whole.counted.by_line) {
      for (const auto& [resource, us] : limits_of(counters)) {
        const double own_us = us - value_named(idle, resource).value_or(0);
        if (own_us > 0) lines[line].emplace_back(resource, own_us);
      }
    }
    return lines;
  }

  const DeviceSpec& device_;
  double call_us_;
};

std::vector<LineCost> line_costs_of(const KernelShares& shares, const std::vector<CountedLaunch>& launches) {
  std::vector<LineCost> costs;
  for (const auto& [line, by_kernel] : shares) {
    LineCost cost{.line = line, .kernel = std::ranges::max(by_kernel, {}, &NamedValues::value_type::second).first};
    for (const auto& [kernel, share] : by_kernel) cost.share += share;
    if (line <= 0 || !(cost.share > 0)) continue;
    for (const CountedLaunch& each : launches) {
      const auto own = each.counted.by_line.find(line);
      if (own != each.counted.by_line.end()) add_counters(cost.counters, own->second, each);
    }
    costs.push_back(std::move(cost));
  }
  return costs;
}

}  // namespace

void diagnose(WorkloadProfile& profile, const DeviceSpec& device, const std::vector<CountedLaunch>& launches,
              double transfers_us) {
  const Diagnosis diagnosis(device, time_us(profile.time));
  std::map<std::string, std::vector<StudiedLaunch>> by_kernel;
  for (const CountedLaunch& each : launches) {
    by_kernel[each.launch->kernel->symbol].push_back({&each, model_launch(device, each)});
  }
  KernelShares shares;
  for (auto& [symbol, all] : by_kernel) {
    const std::vector<StudiedLaunch> studied = representatives(std::move(all));
    for (const Mend& mend : all_mends()) {
      if (std::optional<Hotspot> spot = diagnosis.try_mend(mend, studied)) profile.hotspots.push_back(std::move(*spot));
    }
    for (const StudiedLaunch& each : studied) diagnosis.add_line_costs(each, shares);
  }
  profile.line_costs = line_costs_of(shares, launches);
  if (launches.empty()) return;

  const auto add_for_call = [&](Waste waste, const std::string& detail, double saved_us) {
    Hotspot spot = hotspot_of(waste, detail);
    spot.gain = diagnosis.gain_of(saved_us);
    if (is_worth_mending(spot)) profile.hotspots.push_back(std::move(spot));
  };
  add_for_call(Waste::launch_overhead, fmt::format("{} launches at {:.1f} µs each", launches.size(), device.launch_us),
               static_cast<double>(launches.size() - 1) * device.launch_us);
  add_for_call(Waste::transfers,
               fmt::format("memsets, copies and waits by the host take {}", describe(Modelled{transfers_us})),
               transfers_us);
  rank_hotspots(profile.hotspots, HUGE_VAL);
}

}  // namespace warpsmith
