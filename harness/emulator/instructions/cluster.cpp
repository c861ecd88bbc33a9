#include "harness/emulator/decode/function_builder.hpp"
#include "harness/emulator/instructions/asynchronous.hpp"
#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/instructions/lanewise.hpp"
#include "harness/emulator/run/async_state.hpp"
#include "harness/emulator/run/findings.hpp"

// The cluster's barrier, and addresses in the shared memory of its blocks.
namespace warpsmith::emulator {
namespace {

using std::uint32_t;
using std::uint64_t;

Signal open_phase(const Block& block) {
  const Block* first = block.cluster.front();
  return {first, Signal::cluster_barrier, first->async->cluster_phase};
}

ClusterArrivals& arrivals_of(const Warp& warp) { return warp.block->async->cluster_arrivals[warp.index]; }

void signal_cluster(const Warp& warp, Mask lanes) {
  for (Observer* observer : warp.block->observers) observer->signal(warp, lanes, open_phase(*warp.block));
}

void run_arrive(Warp& warp, const Instruction& instruction, Mask lanes) {
  ClusterArrivals& arrivals = arrivals_of(warp);
  if (const Mask again = lanes & (arrivals.open | arrivals.complete)) {
    fail(warp, instruction, first_lane(again), Verdict::sync_error,
         "arrives at the cluster's barrier twice, with no wait between");
  }
  signal_cluster(warp, lanes);
  arrivals.open |= lanes;
  ++warp.block->changes;
}

/// Threads that have exited count as arrived.
void complete_if_all_arrived(Block& own) {
  for (const Block* block : own.cluster) {
    for (const Warp& warp : block->warps) {
      if ((warp.alive & ~arrivals_of(warp).open) != 0) return;
    }
  }
  for (const Block* block : own.cluster) {
    for (const Warp& warp : block->warps) {
      if (const Mask exited = warp.launched & ~arrivals_of(warp).open) signal_cluster(warp, exited);
      arrivals_of(warp) = {.complete = arrivals_of(warp).open};
    }
  }
  ++own.cluster.front()->async->cluster_phase;
  ++own.changes;
}

void run_look(Warp& warp, const Instruction& instruction, Mask lanes) {
  ClusterArrivals& arrivals = arrivals_of(warp);
  if (const Mask early = lanes & ~(arrivals.open | arrivals.complete)) {
    fail(warp, instruction, first_lane(early), Verdict::sync_error,
         "deadlocks: it waits at the cluster's barrier without having arrived");
  }
  if ((lanes & arrivals.open) != 0) complete_if_all_arrived(*warp.block);
  const Mask done = lanes & arrivals.complete;
  arrivals.complete &= ~done;
  warp.set_predicate(instruction.out[0], lanes, done);
  if (done != lanes) note_wait(warp, instruction, lanes & ~done, false, nullptr);
  if (done == 0) return;
  note_wait(warp, instruction, done, true, nullptr);
  Signal passed = open_phase(*warp.block);
  --passed.phase;
  for (Observer* observer : warp.block->observers) observer->await(warp, done, passed);
}

/// As a loop that looks at the barrier, so that the scheduler yields as it does for any other.
void emit_wait(Decoder& decoder) {
  decoder.emit(nullptr, {}, {});
  const FunctionBuilder::Label again = decoder.function().end_segment(Ending::jump).next.to;
  const Operand is_done = decoder.temporary(Width::predicate);
  decoder.emit(run_look, {is_done}, {});
  decoder.function().branch(is_done, true, again, decoder.statement().line).is_guard = true;
}

constexpr uint32_t rank_bits = ~uint32_t{0} << shared_rank_shift;

/// A generic address has the shared one in its lower half. A rank beyond the cluster faults when it is used.
template <class T>
T with_rank(T address, uint32_t rank, uint32_t own_rank) {
  const uint32_t field = rank == own_rank ? 0 : std::min(rank, (rank_bits >> shared_rank_shift) - 1) + 1;
  return (address & ~T{rank_bits}) | field << shared_rank_shift;
}

Operand own_rank(Decoder& decoder) { return decoder.function().owner().special_register("%cluster_ctarank").value(); }

void map_address(Decoder& decoder) {
  std::ignore = take_space(decoder);
  const Type type = decoder.take_type();
  const Operand address = decoder.source(1, type);
  decoder.cost = costs::integer;
  with_bits(decoder, type, [&]<class T>(T) {
    emit_scalar(decoder, [](T a, uint32_t rank, uint32_t own) { return with_rank(a, rank, own); },
                decoder.destination(0, type), {address, decoder.source(2, Type::u32), own_rank(decoder)});
  });
}

void get_rank(Decoder& decoder) {
  std::ignore = take_space(decoder);
  std::ignore = decoder.take_type();
  decoder.cost = costs::integer;
  const auto rank_of = [](uint32_t address, uint32_t own) {
    return (address & rank_bits) == 0 ? own : (address >> shared_rank_shift) - 1;
  };
  const Operand address = decoder.low_part(decoder.argument(1), Type::u32);
  emit_scalar(decoder, rank_of, decoder.destination(0, Type::u32), {address, own_rank(decoder)});
}

constexpr auto opcodes = std::to_array<Opcode>({{"mapa", map_address}, {"getctarank", get_rank}});

}  // namespace

void decode_cluster_barrier(Decoder& decoder) {
  skip_ordering(decoder);
  decoder.take("aligned");
  decoder.kernel().has_signals = true;
  if (decoder.require_one_of({"arrive", "wait"}) == 0) {
    decoder.cost = {.latency = 4};
    decoder.emit(run_arrive, {}, {});
  } else {
    decoder.cost = {.latency = 200, .is_barrier = true};
    emit_wait(decoder);
  }
}

Operand generic_address(Decoder& decoder, std::size_t index, Space space) {
  const ptx::Argument& whole = decoder.argument(index);
  Reference reference;
  if (whole.parts.empty()) {
    reference = decoder.reference(index, space);
  } else {
    reference = {decoder.source({.kind = ptx::Argument::Kind::name, .name = whole.name}, Type::u64), whole.number.bits};
  }
  if (reference.space == Space::shared) {
    const Operand word = reference.base.width == Width::wide ? narrowed(decoder, reference.base) : reference.base;
    return value_of(decoder, [](uint32_t base, uint32_t displacement) { return shared_window | (base + displacement); },
                    {word, decoder.literal(static_cast<uint32_t>(reference.displacement))});
  }
  if (reference.base.width != Width::wide) decoder.refuse("an address outside shared memory has 32 bits");
  if (reference.displacement == 0) return reference.base;
  return value_of(decoder, [](uint64_t base, uint64_t displacement) { return base + displacement; },
                  {reference.base, decoder.literal(reference.displacement, Width::wide)});
}

void skip_ordering(Decoder& decoder) {
  decoder.take_one_of({"weak", "relaxed", "acquire", "release"});
  decoder.take_one_of({"cta", "cluster", "gpu", "sys"});
}

Family cluster_opcodes() { return opcodes; }

}  // namespace warpsmith::emulator
