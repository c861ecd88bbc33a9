#include "harness/emulator/counters.hpp"

#include <array>

namespace warpsmith::emulator {
namespace {

#define COUNTER(name) \
  NamedCounter { #name, &Counters::name }
constexpr std::array all_counters{COUNTER(thread_instructions),
                                  COUNTER(warp_instructions),
                                  COUNTER(issue_slots),
                                  COUNTER(fp32_instructions),
                                  COUNTER(fp64_instructions),
                                  COUNTER(fp16_instructions),
                                  COUNTER(integer_instructions),
                                  COUNTER(special_instructions),
                                  COUNTER(shuffle_instructions),
                                  COUNTER(tensor_instructions),
                                  COUNTER(flops),
                                  COUNTER(tensor_fp16_flops),
                                  COUNTER(tensor_tf32_flops),
                                  COUNTER(tensor_fp8_flops),
                                  COUNTER(tensor_fp64_flops),
                                  COUNTER(tensor_int8_operations),
                                  COUNTER(tensor_int4_operations),
                                  COUNTER(tensor_bit_operations),
                                  COUNTER(warpgroup_operations),
                                  COUNTER(tensor_fp16_sum_flops),
                                  COUNTER(global_load_requests),
                                  COUNTER(global_load_sectors),
                                  COUNTER(global_store_requests),
                                  COUNTER(global_store_sectors),
                                  COUNTER(global_atomic_requests),
                                  COUNTER(global_atomic_sectors),
                                  COUNTER(global_atomic_operations),
                                  COUNTER(global_bytes_requested),
                                  COUNTER(global_load_bytes),
                                  COUNTER(global_store_bytes),
                                  COUNTER(global_ideal_wavefronts),
                                  COUNTER(global_wavefronts),
                                  COUNTER(bulk_copy_bytes),
                                  COUNTER(shared_requests),
                                  COUNTER(shared_wavefronts),
                                  COUNTER(shared_bank_conflicts),
                                  COUNTER(shared_store_wavefronts),
                                  COUNTER(shared_atomic_requests),
                                  COUNTER(shared_atomic_replays),
                                  COUNTER(local_requests),
                                  COUNTER(local_wavefronts),
                                  COUNTER(constant_wavefronts),
                                  COUNTER(barriers),
                                  COUNTER(divergent_branches),
                                  COUNTER(merged_shared_wavefronts),
                                  COUNTER(merged_shared_conflicts),
                                  COUNTER(load_store_instructions),
                                  COUNTER(single_wavefront_requests),
                                  COUNTER(l2_load_sectors),
                                  COUNTER(dram_load_sectors),
                                  COUNTER(dram_store_sectors),
                                  COUNTER(global_round_trips),
                                  COUNTER(dependent_cycles),
                                  COUNTER(overlapped_slots),
                                  COUNTER(copy_waits),
                                  COUNTER(copy_stages_ahead)};
#undef COUNTER

static_assert(all_counters.size() * sizeof(std::uint64_t) == sizeof(Counters), "a counter has no name");

}  // namespace

std::span<const NamedCounter> named_counters() { return all_counters; }

Counters& Counters::operator+=(const Counters& other) {
  for (const NamedCounter& counter : all_counters) this->*counter.member += other.*counter.member;
  return *this;
}

}  // namespace warpsmith::emulator
