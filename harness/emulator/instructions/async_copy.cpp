#include <fmt/core.h>

#include <cstring>

#include "harness/emulator/decode/function_builder.hpp"
#include "harness/emulator/instructions/asynchronous.hpp"
#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/instructions/lanewise.hpp"
#include "harness/emulator/run/async_state.hpp"
#include "harness/emulator/run/follower.hpp"

// cp.async and the groups of all copies. A cp.async is two instructions, since it has two addresses: the first finds
// each lane's source, and the second its destination.
namespace warpsmith::emulator {
namespace {

constexpr std::uint32_t largest_copy = 16;
constexpr std::array<std::byte, largest_copy> zeros{};

/// A source that ends early may end with its tensor, so only the bytes that are read are checked.
void find_short_source(const Actor& actor, CopySource& source) {
  const Instruction& instruction = actor.instruction;
  if (source.bytes > instruction.bytes) {
    actor.fail(Verdict::memory_error, fmt::format("gives a cp.async of {} bytes a source size of {}", instruction.bytes,
                                                  static_cast<std::int32_t>(source.bytes)));
  }
  source.from = locate_range(actor.warp, instruction, actor.lane, Space::global,
                             actor.value(instruction.in[0]) + instruction.immediate, source.bytes, instruction.bytes,
                             AccessKind::load);
  show(actor.warp, {.instruction = instruction,
                    .lane = actor.lane,
                    .space = source.from.space,
                    .start = source.from.start,
                    .bytes = source.bytes,
                    .host = source.from.host,
                    .completion = Completion::copy_group});
}

/// in[1] is the number of bytes to read.
void find_sources(Warp& warp, const Instruction& instruction, Mask lanes) {
  PerLane<CopySource>& sources = warp.block->async->sources;
  Mask whole = 0;
  for (const unsigned lane : Lanes(lanes)) {
    sources[lane].bytes = warp.words(instruction.in[1])[lane];
    if (sources[lane].bytes == instruction.bytes) {
      whole |= Mask{1} << lane;
    } else if (sources[lane].bytes > 0) {
      find_short_source({warp, instruction, lane}, sources[lane]);
    }
  }
  Access access(instruction, AccessKind::load);
  access.completion = Completion::copy_group;
  for_each_part(warp, access, whole, [&] {
    for (const unsigned lane : Lanes(access.lanes)) {
      const std::uint32_t offset = access.offsets[lane];
      sources[lane].from = {access.space, nullptr, access.origin + offset, access.host + offset};
      if (access.space == Space::generic) sources[lane].bytes = 0;  // A fault that was accepted.
    }
  });
}

void send_lane(const Actor& actor, const Access& access, const CopySource& source) {
  Warp& warp = actor.warp;
  const std::uint32_t offset = access.offsets[actor.lane];
  const std::uint32_t rest = actor.instruction.bytes - source.bytes;
  CopyQueue& queue = warp.block->async->copies[thread_of(warp, actor.lane)];
  if (source.bytes > 0) {
    follow_copy(warp, actor.instruction, actor.lane, {warp.block, offset}, {nullptr, source.from.start}, source.bytes);
    send(warp, queue, {access.host + offset, source.from.host, source.bytes});
  }
  if (rest > 0) {
    follow_fill(warp, {warp.block, offset + source.bytes}, rest);
    send(warp, queue, {access.host + offset + source.bytes, zeros.data(), rest});
  }
}

template <std::uint32_t bytes>
void send_copies(Warp& warp, const Instruction& instruction, Mask lanes) {
  const PerLane<CopySource>& sources = warp.block->async->sources;
  alignas(32) std::array<std::byte, warp_size * bytes> stored{};
  for (const unsigned lane : Lanes(warp.block->observers.empty() ? 0 : lanes)) {
    const CopySource& source = sources[lane];
    if (source.bytes == bytes) {
      std::memcpy(&stored[lane * bytes], source.from.host, bytes);
    } else {
      std::copy_n(source.from.host, source.bytes, &stored[lane * bytes]);
    }
  }
  Access access(instruction, AccessKind::store);
  access.completion = Completion::copy_group;
  access.stored = stored.data();
  for_each_part(warp, access, lanes, [&] {
    for (const unsigned lane : Lanes(access.lanes)) send_lane({warp, instruction, lane}, access, sources[lane]);
  });
  ++warp.block->changes;
}

/// The optional fourth operand is a size, or a predicate that says to read nothing.
Operand source_size(Decoder& decoder, std::uint32_t bytes, bool has_policy) {
  if (decoder.argument_count() <= (has_policy ? 4 : 3)) return decoder.literal(bytes);
  const ptx::Argument& argument = decoder.argument(3);
  const std::optional<Symbol> symbol = argument.name.empty() ? std::nullopt : decoder.function().find(argument.name);
  if (!symbol || symbol->operand.width != Width::predicate) return decoder.source(argument, Type::u32);
  return value_of(decoder, [](bool ignores, std::uint32_t size) { return ignores ? 0 : size; },
                  {decoder.source(argument, Type::pred), decoder.literal(bytes)});
}

void copy(Decoder& decoder) {
  const Space to_space = take_space(decoder);
  if (to_space != Space::shared || take_space(decoder) != Space::global)
    decoder.refuse("it must go from global to shared memory");
  const bool has_policy = decoder.take("L2::cache_hint");
  if (has_policy) decoder.argument(decoder.argument_count() - 1);
  take_cache_hints(decoder, 0);
  const std::uint64_t size = decoder.argument(2).number.bits;
  if (size != 4 && size != 8 && size != largest_copy) decoder.refuse("it must copy 4, 8 or 16 bytes");
  const auto bytes = static_cast<std::uint32_t>(size);

  const Reference to = decoder.reference(0, Space::shared);
  const Reference from = decoder.reference(1, Space::global);
  const Operand read = source_size(decoder, bytes, has_policy);
  Instruction& first = decoder.emit(find_sources, {}, {Operand{}, read});
  set_address(decoder, first, from, bytes);
  // Its lanes are not those of its segment, so no other access may rely on the spread that it leaves.
  first.spread = decoder.function().spread_of(decoder.temporary(Width::wide));
  const Handler handler = bytes == 4 ? send_copies<4> : bytes == 8 ? send_copies<8> : send_copies<largest_copy>;
  set_address(decoder, decoder.emit(handler, {}, {}), to, bytes);
  note_store(decoder, Space::shared, bytes);
}

CopyQueue& queue_of(const Warp& warp, unsigned lane, Completion kind) {
  AsyncState& state = *warp.block->async;
  return (kind == Completion::bulk_group ? state.bulk_stores : state.copies)[thread_of(warp, lane)];
}

template <Completion kind>
void run_commit(Warp& warp, const Instruction& /*instruction*/, Mask lanes) {
  for (Observer* observer : warp.block->observers) observer->commit_group(warp, lanes, kind);
  for (const unsigned lane : Lanes(lanes)) queue_of(warp, lane, kind).commit();
}

/// `immediate` is the number of groups that may stay in flight.
template <Completion kind, bool only_reads>
void run_wait(Warp& warp, const Instruction& instruction, Mask lanes) {
  const auto newest = static_cast<std::uint32_t>(instruction.immediate);
  for (Observer* observer : warp.block->observers) observer->wait_groups(warp, lanes, kind, newest, only_reads);
  for (const unsigned lane : Lanes(lanes)) queue_of(warp, lane, kind).land_groups_but(newest);
}

/// False if the instruction is about no group.
template <Completion kind>
bool decode_group(Decoder& decoder) {
  const bool waits_for_all = decoder.take("wait_all");
  const bool commits = waits_for_all || decoder.take("commit_group");
  const bool waits = waits_for_all || decoder.take("wait_group");
  if (commits) decoder.emit(run_commit<kind>, {}, {});
  if (!waits) return commits;
  if (!waits_for_all && decoder.argument(0).kind != ptx::Argument::Kind::number)
    decoder.refuse("its count is not a number");
  const Handler handler = decoder.take("read") ? run_wait<kind, true> : run_wait<kind, false>;
  decoder.emit(handler, {}, {}).immediate = waits_for_all ? 0 : decoder.argument(0).number.bits;
  return true;
}

void decode_copy(Decoder& decoder) {
  std::ignore = decoder.require_one_of({"async"});
  decoder.kernel().has_copies = true;
  decoder.cost = {.latency = 4};
  if (!decoder.take("bulk")) {
    if (decoder.take("mbarrier")) return decode_copy_arrival(decoder);
    if (!decode_group<Completion::copy_group>(decoder)) copy(decoder);
  } else if (decoder.take("tensor")) {
    decode_tensor_copy(decoder);
  } else if (!decode_group<Completion::bulk_group>(decoder)) {
    decode_bulk_copy(decoder);
  }
}

constexpr auto opcodes = std::to_array<Opcode>({{"cp", decode_copy, Nature::steering}});

}  // namespace

Family copy_opcodes() { return opcodes; }

}  // namespace warpsmith::emulator
