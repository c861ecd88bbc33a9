#pragma once

#include <cstdint>
#include <map>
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
  std::uint64_t warpgroup_operations = 0;  ///< Those of the above that wgmma did.

  std::uint64_t global_load_requests = 0;
  std::uint64_t global_load_sectors = 0;
  std::uint64_t global_store_requests = 0;
  std::uint64_t global_store_sectors = 0;
  std::uint64_t global_atomic_requests = 0;
  std::uint64_t global_atomic_sectors = 0;
  std::uint64_t global_atomic_operations = 0;  ///< Per thread.
  std::uint64_t global_bytes_requested = 0;    ///< Distinct bytes of each load and store request.
  std::uint64_t global_wavefronts = 0;         ///< Distinct 128-byte lines of each request.
  std::uint64_t bulk_copy_bytes = 0;  ///< In global memory. They have sectors, but no requests or wavefronts there.

  std::uint64_t shared_requests = 0;
  std::uint64_t shared_wavefronts = 0;      ///< Atomics on one word go one after another.
  std::uint64_t shared_bank_conflicts = 0;  ///< Wavefronts beyond the fewest possible.
  std::uint64_t local_requests = 0;
  std::uint64_t local_wavefronts = 0;
  std::uint64_t constant_wavefronts = 0;  ///< Distinct addresses of each request.

  std::uint64_t barriers = 0;  ///< Per warp.
  std::uint64_t divergent_branches = 0;

  // Each warp's critical path, if independent instructions of a basic block overlap.
  std::uint64_t global_round_trips = 0;  ///< Waits for a global load or a returning atomic.
  std::uint64_t dependent_cycles = 0;    ///< Everything else on that path.

  Counters& operator+=(const Counters& other);
};

struct NamedCounter {
  const char* name;
  std::uint64_t Counters::*member;
};

/// Every counter, under its name in JSON.
[[nodiscard]] std::span<const NamedCounter> named_counters();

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
};

}  // namespace warpsmith::emulator
