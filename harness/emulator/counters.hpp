#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>

namespace warpsmith::emulator {

/// Exact counts that add up over warps, source lines and launches. A request is one warp instruction with at least
/// one lane on; a sector is 32 bytes.
struct Counters {
  std::uint64_t thread_instructions = 0;
  std::uint64_t warp_instructions = 0;
  std::uint64_t issue_slots = 0;  ///< Warp instructions, less those that ptxas folds away (moves, cvta, ld.param).

  // Warp instructions by the unit that runs them. One that ptxas expands (div, sqrt) counts as its expansion.
  std::uint64_t fp32_instructions = 0;
  std::uint64_t fp64_instructions = 0;
  std::uint64_t fp16_instructions = 0;
  std::uint64_t integer_instructions = 0;
  std::uint64_t special_instructions = 0;  ///< Transcendentals, conversions, popc and the like.
  std::uint64_t shuffle_instructions = 0;
  std::uint64_t tensor_instructions = 0;  ///< mma, wmma.mma and wgmma.mma_async.

  /// Per thread, of any width: an add or a multiply is 1, a fused one 2. Those of tensor cores are among them.
  std::uint64_t flops = 0;

  // What tensor cores did, 2mnk for each product, by the type of its factors.
  std::uint64_t tensor_fp16_flops = 0;  ///< bf16 too.
  std::uint64_t tensor_tf32_flops = 0;
  std::uint64_t tensor_fp8_flops = 0;
  std::uint64_t tensor_fp64_flops = 0;
  std::uint64_t tensor_int8_operations = 0;
  std::uint64_t tensor_int4_operations = 0;
  std::uint64_t tensor_bit_operations = 0;
  std::uint64_t warpgroup_operations = 0;   ///< Those of the above that wgmma did.
  std::uint64_t tensor_fp16_sum_flops = 0;  ///< Those of `tensor_fp16_flops` that are summed in fp16 too.

  std::uint64_t global_load_requests = 0;
  std::uint64_t global_load_sectors = 0;
  std::uint64_t global_store_requests = 0;
  std::uint64_t global_store_sectors = 0;
  std::uint64_t global_atomic_requests = 0;
  std::uint64_t global_atomic_sectors = 0;
  std::uint64_t global_atomic_operations = 0;  ///< Per thread.
  std::uint64_t global_bytes_requested = 0;    ///< Distinct bytes of each load and store request.
  std::uint64_t global_load_bytes = 0;         ///< The loads' part of those.
  std::uint64_t global_store_bytes = 0;
  std::uint64_t global_ideal_wavefronts = 0;  ///< If the bytes of each request lay together.
  std::uint64_t global_wavefronts = 0;        ///< Distinct 128-byte lines of each request.
  std::uint64_t bulk_copy_bytes = 0;  ///< In global memory. They have sectors, but no requests or wavefronts there.

  std::uint64_t shared_requests = 0;
  std::uint64_t shared_wavefronts = 0;        ///< Atomics on one word go one after another.
  std::uint64_t shared_bank_conflicts = 0;    ///< Wavefronts beyond the fewest possible.
  std::uint64_t shared_store_wavefronts = 0;  ///< The stores' part of `shared_wavefronts`.
  std::uint64_t shared_atomic_requests = 0;
  std::uint64_t shared_atomic_replays = 0;  ///< The conflicts that come from lanes updating one word.
  std::uint64_t local_requests = 0;
  std::uint64_t local_wavefronts = 0;
  std::uint64_t constant_wavefronts = 0;  ///< Distinct addresses of each request.

  std::uint64_t barriers = 0;  ///< Per warp.
  std::uint64_t divergent_branches = 0;

  // The rest are estimates, for the time model.

  // ptxas makes one wide access of neighbouring ones to shared memory.
  std::uint64_t merged_shared_wavefronts = 0;   ///< What that saves of `shared_wavefronts`.
  std::uint64_t merged_shared_conflicts = 0;    ///< And of `shared_bank_conflicts`.
  std::uint64_t load_store_instructions = 0;    ///< Global, shared and local requests that are left.
  std::uint64_t single_wavefront_requests = 0;  ///< Those of them that take one wavefront.

  // What misses the caches. These depend on the device, so they are 0 until `counted_launches` has filled them in.
  std::uint64_t l2_load_sectors = 0;
  std::uint64_t dram_load_sectors = 0;
  std::uint64_t dram_store_sectors = 0;

  // Each warp's critical path, if independent instructions between two branches overlap.
  std::uint64_t global_round_trips = 0;  ///< Waits for a global load or a returning atomic.
  std::uint64_t dependent_cycles = 0;    ///< Everything else on that path.
  std::uint64_t overlapped_slots = 0;    ///< Issued between a global load and the wait for it.
  std::uint64_t copy_waits = 0;          ///< For asynchronous copies.
  std::uint64_t copy_stages_ahead = 0;   ///< Summed over those: the rounds of work since the copy began.

  Counters& operator+=(const Counters& other);
};

struct NamedCounter {
  const char* name;
  std::uint64_t Counters::*member;
};

/// Every counter, under its name in JSON.
[[nodiscard]] std::span<const NamedCounter> named_counters();

struct LaunchDetail;  // In launch_detail.hpp.

/// What one launch did.
struct LaunchCounters {
  Counters total;
  std::map<int, Counters> by_line;  ///< Lines of the file compiled; inlined library code counts at its caller.

  std::uint64_t blocks_run = 0;
  std::uint64_t block_load_sectors = 0;  ///< Distinct sectors that each block loads, summed: what an ideal L1 misses.
  std::uint64_t distinct_load_sectors = 0;   ///< Over the launch: what an ideal L2 misses.
  std::uint64_t distinct_store_sectors = 0;  ///< Atomics included.
  std::uint64_t hottest_atomic = 0;          ///< The most operations on one global address.
  std::uint64_t longest_float_chain = 0;     ///< The most float additions, fused ones too, by any one warp.

  std::shared_ptr<const LaunchDetail> detail;  ///< For the time model; may be null.
};

}  // namespace warpsmith::emulator
