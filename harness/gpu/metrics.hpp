#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "harness/gpu/cupti.hpp"
#include "harness/gpu/gpu.hpp"

struct CUpti_Profiler_Host_Object;

namespace warpsmith::gpu {

struct Metric {
  const char* name;        ///< Ours.
  const char* cupti_name;  ///< As Nsight Compute shows it.
  CounterTier tier;
};

/// The full tier holds the quick one. The first is the duration. An integrated chip has no DRAM metrics.
[[nodiscard]] std::vector<Metric> metrics_of(CounterTier tier, bool has_dram = true);

/// Over a plan's kernels, each with a value for every metric: sums add, and the rest is weighted by duration.
[[nodiscard]] HardwareCounters combine(const std::vector<Metric>& metrics,
                                       const std::vector<std::vector<double>>& kernels);

/// Metrics, scheduled into passes for one chip by CUPTI's host API, which needs no card. Throws CuptiFailure.
class MetricSet {
 public:
  /// `availability` may be empty.
  MetricSet(const Cupti& cupti, const std::string& chip, std::span<const std::uint8_t> availability,
            std::vector<Metric> metrics);

  [[nodiscard]] std::span<const char*> cupti_names() { return names_; }
  [[nodiscard]] std::span<const std::uint8_t> configuration() const { return configuration_; }
  [[nodiscard]] std::size_t passes() const { return passes_; }

  [[nodiscard]] HardwareCounters evaluate(std::span<const std::uint8_t> counter_data, std::size_t kernels);

 private:
  const Cupti& cupti_;
  std::vector<Metric> metrics_;
  std::vector<const char*> names_;
  std::unique_ptr<CUpti_Profiler_Host_Object, std::function<void(CUpti_Profiler_Host_Object*)>> host_;
  std::vector<std::uint8_t> configuration_;
  std::size_t passes_ = 0;
};

}  // namespace warpsmith::gpu
