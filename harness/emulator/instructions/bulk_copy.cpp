#include "harness/emulator/run/bulk_copy.hpp"

#include <fmt/core.h>

#include <cstring>

#include "harness/emulator/decode/function_builder.hpp"
#include "harness/emulator/instructions/asynchronous.hpp"
#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/run/follower.hpp"

// Copies and reductions of neighbouring bytes. Addresses are generic, and `immediate` is the reducer, if there is one.
namespace warpsmith::emulator {
namespace {

constexpr std::uint32_t bulk_alignment = 16;

/// To in[0] from in[1], of in[2] bytes, counted on the mbarrier in[3] if there is one, in the blocks in[4].
template <Space from_space>
void copy_for(const Actor& actor) {
  const auto& [to_address, from_address, size, barrier, multicast] = actor.instruction.in;
  const std::uint32_t bytes = actor.word(size);
  if (bytes % bulk_alignment != 0) {
    actor.fail(Verdict::memory_error, fmt::format("makes a bulk copy of {} bytes, not a multiple of 16", bytes));
  }
  if (bytes == 0) return;
  const auto reducer = std::bit_cast<Mover>(actor.instruction.immediate);
  const Located from = locate_in(actor, from_space, actor.value(from_address), bytes, bulk_alignment, AccessKind::load);
  const Located to = locate_in(actor, barrier.exists() ? Space::shared : Space::global, actor.value(to_address), bytes,
                               bulk_alignment, AccessKind::store);
  const auto receivers = barrier.exists() ? receivers_of(actor, to, barrier, multicast) : std::vector<Receiver>{{to}};
  for (const Receiver& receiver : receivers) {
    const BulkCopy copy(actor, receiver.barrier, reducer);
    if (&receiver == receivers.data()) copy.show_read(from, bytes);
    copy.show_write(receiver.to, bytes, from.host);
    copy.move(receiver.to, from, bytes);
    if (receiver.barrier != nullptr) receiver.barrier->complete_bytes(actor, bytes);
  }
}

template <Space from_space>
void run_copy(Warp& warp, const Instruction& instruction, Mask lanes) {
  for (const unsigned lane : Lanes(lanes)) copy_for<from_space>({warp, instruction, lane});
}

/// To in[0], the values in[1] and on, which are in registers and so land at once. Its further operands are the
/// mbarrier and the reducer.
void run_remote_store(Warp& warp, const Instruction& instruction, Mask lanes) {
  const std::vector<Operand>& further = warp.block->grid.kernel.operand_lists[instruction.more].in;
  const Operand barrier = further[0];
  const std::uint32_t bytes = instruction.bytes;
  const std::uint32_t element_bytes = instruction.in[1].width == Width::wide ? 8 : 4;
  const auto reducer = std::bit_cast<Mover>(warp.value(further[1], 0));
  alignas(16) std::array<std::byte, warp_size * bulk_alignment> values;
  for (const unsigned lane : Lanes(lanes)) {
    const Actor actor{warp, instruction, lane};
    std::byte* stored = &values[lane * bytes];
    for (std::uint32_t i = 0; i < bytes / element_bytes; ++i) {
      const std::uint64_t value = actor.value(instruction.in[i + 1]);
      std::memcpy(stored + i * element_bytes, &value, element_bytes);
    }
    const Located to = locate_in(actor, Space::shared, actor.value(instruction.in[0]), bytes, bytes, AccessKind::store);
    Mbarrier& counter = *receivers_of(actor, to, barrier, {}).front().barrier;
    const BulkCopy copy(actor, &counter, reducer);
    copy.show_write(to, bytes, stored);
    if (ValueFollower* follower = warp.block->follower) {
      Access access(instruction, copy.write_kind());
      access.lanes = Mask{1} << lane;
      access.stored = values.data();
      instruction.locate(warp, access);
      follower->access(warp, access);
    }
    (reducer != nullptr ? reducer : move_bytes)(to.host, stored, bytes);
    counter.complete_bytes(actor, bytes);
  }
}

}  // namespace

bool take_bulk_prefetch(Decoder& decoder) {
  if (!decoder.take("prefetch")) return false;
  // A GPU drops a prefetch of a bad address, so there is nothing to check either.
  decoder.take("L2");
  decoder.take("L2::cache_hint");
  std::ignore = take_space(decoder);
  decoder.argument(decoder.argument_count() - 1);
  return true;
}

BulkRoute take_bulk_route(Decoder& decoder, std::size_t barrier_index) {
  BulkRoute route;
  route.to = take_space(decoder);
  route.from = take_space(decoder);
  const bool signals = decoder.require_one_of({"bulk_group", "mbarrier::complete_tx::bytes"}) == 1;
  const bool is_known = signals
                            ? route.to == Space::shared && (route.from == Space::global || route.from == Space::shared)
                            : route.to == Space::global && route.from == Space::shared;
  if (!is_known) decoder.refuse("it cannot copy between these spaces");
  if (signals) route.barrier = generic_address(decoder, barrier_index, Space::shared);
  if (decoder.take("multicast::cluster")) route.multicast = decoder.source(barrier_index + 1, Type::b16);
  take_cache_hints(decoder, decoder.argument_count() - 1);

  Kernel& kernel = decoder.kernel();
  kernel.has_signals |= signals;
  kernel.stores_anywhere |= !signals;
  decoder.cost.stores_global = !signals;
  return route;
}

void decode_bulk_copy(Decoder& decoder) {
  if (take_bulk_prefetch(decoder)) return;
  const BulkRoute route = take_bulk_route(decoder, 3);
  Mover reducer = nullptr;
  if (decoder.take("reduce")) {
    reducer = take_reducer(decoder).move;
    decoder.kernel().is_order_sensitive |= route.to == Space::global;
  }
  note_store(decoder, route.to, bulk_alignment);
  const Operand to = generic_address(decoder, 0, route.to);
  const Operand from = generic_address(decoder, 1, route.from);
  Instruction& instruction =
      decoder.emit(route.from == Space::global ? run_copy<Space::global> : run_copy<Space::shared>, {},
                   {to, from, decoder.source(2, Type::u32), route.barrier, route.multicast});
  instruction.immediate = std::bit_cast<std::uint64_t>(reducer);
  instruction.ordering.is_strong = instruction.ordering.is_atomic = reducer != nullptr;
}

void decode_remote_store(Decoder& decoder) {
  skip_ordering(decoder);
  std::ignore = decoder.require_one_of({"mbarrier::complete_tx::bytes"});
  const Space space = take_space(decoder);
  const Reducer reducer = decoder.opcode() == "red" ? take_reducer(decoder) : Reducer{nullptr, decoder.take_type()};
  const std::size_t count = take_vector_size(decoder);
  const std::size_t bytes = count * bytes_of(reducer.type);
  if (bytes_of(reducer.type) < 4 || bytes > bulk_alignment) decoder.refuse(reducer.type);

  decltype(Instruction::in) sources{};
  std::size_t used = 1;
  for (const ptx::Argument& value : decoder.elements(1, count))
    sources.at(used++) = decoder.source(value, reducer.type);
  const Operand to = generic_address(decoder, 0, space);
  const Operand barrier = generic_address(decoder, 2, space);
  Instruction& instruction = decoder.emit(run_remote_store, {}, {});
  instruction.in = sources;
  instruction.ordering.is_strong = instruction.ordering.is_atomic = reducer.move != nullptr;
  set_address(decoder, instruction, {to}, bytes);
  // Its lanes are located one by one, so no other access may rely on the spread that it leaves.
  instruction.spread = decoder.function().spread_of(decoder.temporary(Width::wide));
  decoder.add_operands({.in = {barrier, decoder.literal(std::bit_cast<std::uint64_t>(reducer.move), Width::wide)}});
  note_store(decoder, Space::shared, bytes);
  decoder.kernel().has_signals = true;
  decoder.cost = {.latency = 4};
}

}  // namespace warpsmith::emulator
