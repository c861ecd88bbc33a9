#pragma once

#include <map>
#include <optional>

#include "harness/gpu/memory.hpp"
#include "harness/gpu/metrics.hpp"
#include "harness/gpu/replay.hpp"

namespace warpsmith::gpu {

/// Reads the card's counters with CUPTI's Range Profiler: a range for each kernel, as Nsight Compute has it. We
/// replay the passes ourselves, because CUPTI would not flush the cache between them.
class Profiler {
 public:
  Profiler(Card& card, GuardedMemory& memory, CacheFlusher& flusher)
      : card_(card), memory_(memory), flusher_(flusher) {}

  [[nodiscard]] std::optional<HardwareCounters> count(const CounterRequest& request);

 private:
  [[nodiscard]] const Cupti& started_cupti();
  [[nodiscard]] MetricSet& metric_set(CounterTier tier);
  [[nodiscard]] HardwareCounters collect(const CounterRequest& request, Replay& replay);
  void reset_state(const CounterRequest& request);

  Card& card_;
  GuardedMemory& memory_;
  CacheFlusher& flusher_;
  bool has_failed_ = false;
  std::optional<Cupti> cupti_;
  std::string chip_;
  std::vector<std::uint8_t> availability_;
  std::map<CounterTier, MetricSet> metric_sets_;
};

}  // namespace warpsmith::gpu
