#include "harness/measure/card_profile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/emulator/counters.hpp"
#include "harness/measure/waste.hpp"

namespace warpsmith {
namespace {

/// Nsight Compute's own threshold: with every unit under this share of its peak, a kernel waits on latency.
constexpr double busy_percent = 60;

std::optional<double> highest(const NamedValues& counters, std::initializer_list<const char*> names) {
  std::optional<double> found;
  for (const char* name : names) found = std::max(found, value_named(counters, name));
  return found;
}

/// Empty if the counters do not tell.
std::string bound_from(const NamedValues& counters) {
  const std::optional<double> memory = highest(counters, {"memory_throughput_percent", "dram_throughput_percent"});
  const std::optional<double> compute =
      highest(counters, {"sm_throughput_percent", "issue_active_percent", "tensor_pipe_percent"});
  if (std::max(memory, compute) >= busy_percent) return memory >= compute ? "memory" : "compute";
  // The quick counters miss the caches, shared memory and most pipes, any of which may be the busy one.
  return value_named(counters, "memory_throughput_percent") ? "latency" : "";
}

NamedValues under_emulators_names(const NamedValues& card) {
  NamedValues counters;
  const std::optional<double> warps = value_named(card, "warp_instructions");
  const std::optional<double> lanes = value_named(card, "threads_per_instruction");
  if (warps && lanes) counters.emplace_back("thread_instructions", std::round(*warps * *lanes));
  for (const auto& [name, member] : emulator::named_counters()) {
    if (const std::optional<double> value = value_named(card, name)) counters.emplace_back(name, *value);
  }
  return counters;
}

/// Warps spend their time stalled for one reason or another, or issuing. A mend is taken to save its part of the
/// stalls that such waste causes.
std::vector<Hotspot> hotspots_from(const NamedValues& card) {
  const auto count = [&](const char* name) { return value_named(card, name).value_or(0); };
  double all_states = 1;
  for (const auto& [name, value] : card) all_states += name.starts_with("stall_") ? value : 0;
  const double on_global = (count("stall_long_scoreboard") + count("stall_lg_throttle")) / all_states;
  const double on_shared = (count("stall_short_scoreboard") + count("stall_mio_throttle")) / all_states;

  std::vector<Hotspot> hotspots;
  const auto add = [&](Waste waste, double saved_share, const std::string& detail) {
    hotspots.push_back(hotspot_of(waste, detail));
    hotspots.back().gain = 1 / (1 - saved_share);
  };
  const double sectors = count("global_load_sectors") + count("global_store_sectors");
  // The card does not say how wide the accesses were, and coalesced ones of 16 bytes take 16 sectors.
  const double each = sectors / std::max(count("global_load_requests") + count("global_store_requests"), 1.0);
  if (each > 17)
    add(Waste::uncoalesced, on_global * (1 - 16 / each), fmt::format("a request takes {:.1f} sectors", each));
  const double conflicts = count("shared_bank_conflicts") / std::max(count("shared_wavefronts"), 1.0);
  if (conflicts > 0.2 && conflicts < 1) {
    add(Waste::bank_conflicts, on_shared * conflicts,
        fmt::format("{:.1f} times the fewest wavefronts", 1 / (1 - conflicts)));
  }
  if (const double lanes = count("threads_per_instruction"); lanes > 0 && lanes < 22) {
    add(Waste::divergence, count("issue_active_percent") / 100 * (1 - lanes / 32),
        fmt::format("{:.1f} of 32 lanes are active", lanes));
  }
  const double local = count("local_load_sectors") + count("local_store_sectors");
  if (const double part = local / std::max(local + sectors, 1.0); part > 0.1) {
    add(Waste::spills, on_global * part, fmt::format("with local arrays, {:.0f}% of all sectors", 100 * part));
  }
  if (const double part = count("stall_barrier") / all_states; part > 0.3) {
    add(Waste::barriers, part / 2, fmt::format("warps wait at them for {:.0f}% of their time", 100 * part));
  }
  return hotspots;
}

}  // namespace

void add_card_counters(WorkloadProfile& profile, const HardwareCounters& counters) {
  profile.card_counters = {counters.begin(), counters.end()};
  if (profile.counter_source == CounterSource::card) {
    profile.counters = under_emulators_names(profile.card_counters);
    profile.hotspots = hotspots_from(profile.card_counters);
  }
  if (std::string bound = bound_from(profile.card_counters); !bound.empty()) {
    profile.bound = std::move(bound);
    profile.is_bound_measured = true;
  }
}

}  // namespace warpsmith
