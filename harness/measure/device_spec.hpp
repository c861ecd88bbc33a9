#pragma once

#include <string>
#include <vector>

namespace warpsmith {

/// What a GPU can hold and how fast it goes: from `configs/devices/`, or asked of a real card.
struct DeviceSpec {
  std::string name;
  int compute_capability = 0;  ///< 90 for 9.0.
  int sms = 0;
  double clock_mhz = 0;
  double memory_gib = 0;
  double l2_mib = 0;
  int shared_per_sm_kib = 0;
  int shared_per_block_kib = 0;  ///< The most that a kernel can opt in to.
  int shared_reserved_kib = 0;   ///< Taken by the system for each block.
  int registers_per_sm = 65536;
  int max_warps_per_sm = 0;
  int max_blocks_per_sm = 0;

  // Ceilings.
  double dram_gb_per_s = 0;
  double fp32_tflops = 0;
  double fp64_tflops = 0;
  double tensor_fp16_tflops = 0;  ///< Dense, with fp32 accumulation.
  double launch_us = 0;           ///< Between back-to-back kernels.

  // Tensor cores' other dense rates. Where one is 0, the time model takes its usual ratio to the rates above.
  double tensor_tf32_tflops = 0;
  double tensor_fp8_tflops = 0;
  double tensor_int8_tops = 0;
  double tensor_fp64_tflops = 0;
  double tensor_fp16_sum_tflops = 0;  ///< With fp16 accumulation, which GeForce cards do twice as fast.

  // For the time model only.
  double l2_gb_per_s = 0;
  double l1_latency_cycles = 0;
  double l2_latency_cycles = 0;
  double dram_latency_cycles = 0;

  /// "sm_80", or "sm_90a" where the architecture has instructions of its own.
  [[nodiscard]] std::string architecture() const {
    return "sm_" + std::to_string(compute_capability) + (compute_capability >= 90 ? "a" : "");
  }
};

/// Reads `configs/devices/NAME.toml`, or the file if `name` ends in `.toml`. Throws InputError.
[[nodiscard]] DeviceSpec load_device_spec(const std::string& name);
[[nodiscard]] std::vector<std::string> device_spec_names();

/// Equal for two descriptions with the same figures, however their files are written.
[[nodiscard]] std::string hash_of_figures(const DeviceSpec& spec);

}  // namespace warpsmith
