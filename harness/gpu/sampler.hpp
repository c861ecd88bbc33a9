#pragma once

#include <vector>

#include "harness/gpu/gate.hpp"
#include "harness/gpu/gpu.hpp"
#include "harness/gpu/memory.hpp"

namespace warpsmith::gpu {

/// Whether the median of these samples is known as well as `rule` asks.
[[nodiscard]] bool is_steady(const std::vector<double>& samples_us, const SamplingRule& rule);

/// The timing protocol of docs/gpu.md.
class Sampler {
 public:
  Sampler(Card& card, GuardedMemory& memory, CacheFlusher& flusher, Gate& gate)
      : card_(card), memory_(memory), flusher_(flusher), gate_(gate) {}

  [[nodiscard]] std::vector<Measured> time(const TimingRequest& request);

 private:
  class Session;

  Card& card_;
  GuardedMemory& memory_;
  CacheFlusher& flusher_;
  Gate& gate_;
  bool trusts_cupti_ = true;
  bool has_timed_library_ = false;
};

}  // namespace warpsmith::gpu
