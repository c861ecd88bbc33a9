#pragma once

#include <string>

#include "harness/measure/device_spec.hpp"

namespace warpsmith::gpu {

inline constexpr int ceiling_block_threads = 256;
inline constexpr int fused_operations_per_iteration = 256;  ///< For each thread of `fp32_rate` and `fp64_rate`.
inline constexpr int loads_in_flight = 4;                   ///< Of 16 bytes, for each thread of `copy` and `reread`.
inline constexpr int ring_link_bytes = 128;                 ///< One cache line.

/// The cubin of the kernels that need only plain CUDA:
///   fp32_rate, fp64_rate(sink, iterations)     copy(to, from, vectors, iterations)
///   reread(sink, from, index_mask, iterations) link_ring(ring, links)
///   chase_l1, chase_l2(sink, ring, iterations) nothing()
/// Every parameter is 64 bits wide. Throws EnvironmentError if the toolkit does not know the card.
[[nodiscard]] std::string compile_plain_kernels(const DeviceSpec& spec);

/// The cubin of `tensor_rate(sink, iterations)`, for compute capability 7.5 and up.
[[nodiscard]] std::string compile_tensor_kernel(const DeviceSpec& spec);
[[nodiscard]] double tensor_flops_per_thread_iteration(const DeviceSpec& spec);

}  // namespace warpsmith::gpu
