#include "harness/measure/card_profile.hpp"

#include <algorithm>
#include <cmath>

#include "harness/emulator/counters.hpp"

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

}  // namespace

void add_card_counters(WorkloadProfile& profile, const HardwareCounters& counters) {
  profile.card_counters = {counters.begin(), counters.end()};
  if (profile.counter_source == CounterSource::card) profile.counters = under_emulators_names(profile.card_counters);
  if (std::string bound = bound_from(profile.card_counters); !bound.empty()) {
    profile.bound = std::move(bound);
    profile.is_bound_measured = true;
  }
}

}  // namespace warpsmith
