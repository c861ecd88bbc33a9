#include "harness/emulator/instructions/asynchronous.hpp"
#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/run/warp.hpp"

// Memory is sequentially consistent here, so a fence only tells the observers.
namespace warpsmith::emulator {
namespace {

void run_fence(Warp& warp, const Instruction& instruction, Mask lanes) {
  for (Observer* observer : warp.block->observers) observer->fence(warp, lanes, instruction.ordering);
}

void run_proxy_fence(Warp& warp, const Instruction& /*instruction*/, Mask lanes) {
  for (Observer* observer : warp.block->observers) observer->fence_proxy(warp, lanes);
}

/// Tensor maps and aliases are never cached here, so only the asynchronous proxy has a fence to show.
void proxy_fence(Decoder& decoder) {
  const bool is_async = decoder.require_one_of({"alias", "tensormap::generic", "async", "async::generic"}) >= 2;
  skip_ordering(decoder);
  std::ignore = take_space(decoder);
  if (decoder.argument_count() > 0) decoder.argument(1);
  if (is_async) decoder.emit(run_proxy_fence, {}, {});
}

void fence(Decoder& decoder) {
  decoder.cost = {.latency = costs::shared_latency};
  decoder.take_one_of({"sync_restrict::shared::cta", "sync_restrict::shared::cluster"});
  if (decoder.take("proxy")) return proxy_fence(decoder);
  // Every arrival at the cluster's barrier is taken to release, which is all that this fence is for.
  if (decoder.take("mbarrier_init")) return skip_ordering(decoder);
  Ordering ordering = take_ordering(decoder);
  if (!ordering.acquires && !ordering.releases) ordering.acquires = ordering.releases = true;
  decoder.kernel().synchronises_through_memory = true;
  decoder.cost = {
      .latency = costs::shared_latency, .waits_for_global = !ordering.is_block_scoped, .follows_stores = true};
  decoder.emit(run_fence, {}, {}).ordering = ordering;
}

constexpr auto opcodes = std::to_array<Opcode>({{"fence", fence}, {"membar", fence}});

}  // namespace

Family fence_opcodes() { return opcodes; }

}  // namespace warpsmith::emulator
