#pragma once

#include "harness/measure/device_spec.hpp"

namespace warpsmith {

/// Where an architecture departs from the usual.
struct Quirks {
  double fp16_over_fp32 = 2;
  double tensor_fp64_over_fp64 = 1;
  double int4_over_int8 = 2;  ///< From Hopper on, int4 runs on the int8 unit at best.
  double mma_over_peak = 1;   ///< Only wgmma reaches Hopper's peak.
  bool has_tf32 = true;
  bool has_fp8 = true;
  double least_carve_out_kib = 0;  ///< Of L1, for shared memory.
};

/// What GPUs of one compute capability have in common, as far as no data sheet gives it.
struct Architecture {
  int compute_capability;
  double l1_and_shared_kib;
  double cycles_per_request;    ///< The least that a load or store takes of an SM's L1: 2 where it has 16 lanes.
  double cycles_per_wavefront;  ///< 2 where L1 moves 64 bytes a cycle.
  double cycles_per_fp16;       ///< Of an SM, for a warp's instruction.
  double usable_l2;             ///< Half, where L2 has two partitions and each keeps its own copy of what it reads.
  double l2_latency_cycles;
  double dram_latency_cycles;
  double launch_us;
  Quirks quirks{};
};

/// The device's own, or else the newest before it.
[[nodiscard]] const Architecture& architecture_of(const DeviceSpec& device);

/// Fills in the latencies, the L2 bandwidth and the launch cost where they are 0.
[[nodiscard]] DeviceSpec with_typical_figures(DeviceSpec device);

}  // namespace warpsmith
