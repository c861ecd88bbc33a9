#include "harness/measure/architecture.hpp"

#include <algorithm>
#include <array>
#include <ranges>

namespace warpsmith {
namespace {

// Sizes and rates are from NVIDIA's programming guide and white papers; latencies from RRZE-HPC/gpu-benches and
// caps-tum/mt4g. Neither has Blackwell, which takes Hopper's and Ada's.
constexpr auto architectures = std::to_array<Architecture>({
    {70, 128, 1, 1, 0.5, 1, 212, 434, 2.0, {.has_tf32 = false, .has_fp8 = false}},
    {75, 96, 2, 2, 0.5, 1, 176, 496, 2.0, {.has_tf32 = false, .has_fp8 = false, .least_carve_out_kib = 32}},
    {80, 192, 1, 1, 0.25, 0.5, 206, 552, 2.0, {.fp16_over_fp32 = 4, .tensor_fp64_over_fp64 = 2, .has_fp8 = false}},
    {86, 128, 2, 1, 0.5, 1, 250, 556, 2.0, {.has_fp8 = false}},
    {89, 128, 2, 1, 0.5, 1, 274, 625, 1.6},
    {90, 256, 1, 1, 0.25, 0.5, 280, 685, 2.5, {.tensor_fp64_over_fp64 = 2, .int4_over_int8 = 1, .mma_over_peak = 0.65}},
    {100, 256, 1, 1, 0.25, 0.5, 280, 685, 2.5, {.int4_over_int8 = 1}},
    {120, 128, 2, 1, 0.5, 1, 274, 625, 1.6, {.int4_over_int8 = 1}},
});

constexpr double typical_l1_latency_cycles = 33;
constexpr double l2_bytes_per_sm_cycle = 16;  // Measured: 13 on the RTX 2080 Ti, 17 on the A100, 19 on the H100.

}  // namespace

const Architecture& architecture_of(const DeviceSpec& device) {
  for (const Architecture& architecture : std::views::reverse(architectures)) {
    if (architecture.compute_capability <= device.compute_capability) return architecture;
  }
  return architectures.front();
}

DeviceSpec with_typical_figures(DeviceSpec device) {
  const Architecture& architecture = architecture_of(device);
  const auto fill = [](double& figure, double typical) { figure = figure > 0 ? figure : typical; };
  fill(device.l1_latency_cycles, typical_l1_latency_cycles);
  fill(device.l2_latency_cycles, architecture.l2_latency_cycles);
  fill(device.dram_latency_cycles, architecture.dram_latency_cycles);
  fill(device.launch_us, architecture.launch_us);
  fill(device.l2_gb_per_s,
       std::max(l2_bytes_per_sm_cycle * device.sms * device.clock_mhz / 1e3, 1.2 * device.dram_gb_per_s));
  return device;
}

}  // namespace warpsmith
