#include <algorithm>
#include <functional>

#include "harness/emulator/decode/function_builder.hpp"
#include "harness/emulator/instructions/asynchronous.hpp"
#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/instructions/lanewise.hpp"

// Instructions that the lanes of a warp run together. in[0] is the member mask; the scheduler has gathered its lanes.
namespace warpsmith::emulator {
namespace {

using std::int32_t;
using std::uint32_t;

void write_all(Warp& warp, Operand to, Mask lanes, uint32_t value) {
  for (const unsigned lane : Lanes(lanes)) warp.words(to)[lane] = value;
}

/// The member mask is the last operand.
void emit_collective(Decoder& decoder, Handler handler, Operands out, Operands in, std::size_t mask_index) {
  Instruction& instruction = decoder.emit(handler, out, {decoder.source(mask_index, Type::b32)});
  std::ranges::copy(in, instruction.in.begin() + 1);
  decoder.function().end_segment(Ending::collective);
}

void take_sync(Decoder& decoder) { std::ignore = decoder.require_one_of({"sync"}); }

/// Always a register, so that lanes can meet at instructions that differ in whether they name one.
Operand optional_predicate(Decoder& decoder, const ptx::Argument* argument) {
  return argument != nullptr ? decoder.destination(*argument, Type::pred) : decoder.temporary(Width::predicate);
}

enum class Shuffle : std::uint8_t { up, down, butterfly, index };

/// Reading a lane that does not take part gives garbage, since a GPU promises nothing.
template <Shuffle mode>
void run_shuffle(Warp& warp, const Instruction& instruction, Mask lanes) {
  const uint32_t* values = warp.words(instruction.in[1]);
  const uint32_t* distances = warp.words(instruction.in[2]);
  const uint32_t* controls = warp.words(instruction.in[3]);
  alignas(32) PerLane<uint32_t> offered;
  alignas(32) PerLane<uint32_t> sources;
  Mask in_range = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const uint32_t distance = distances[lane] & 31;
    const uint32_t segment = controls[lane] >> 8 & 31;
    const auto bound = static_cast<int32_t>((lane & segment) | (controls[lane] & 31 & ~segment));
    const uint32_t source = mode == Shuffle::up          ? lane - distance
                            : mode == Shuffle::down      ? lane + distance
                            : mode == Shuffle::butterfly ? lane ^ distance
                                                         : (lane & segment) | (distance & ~segment);
    const bool is_valid =
        mode == Shuffle::up ? static_cast<int32_t>(source) >= bound : static_cast<int32_t>(source) <= bound;
    in_range |= (is_valid ? all_lanes : 0) & lane_bits<Mask>[lane];
    sources[lane] = is_valid ? source : lane;
    offered[lane] = choose(lanes, lane, values[lane], garbage);
  }
  write_row(warp.words(instruction.out[0]), lanes, [&](uint32_t* row) {
    for (unsigned lane = 0; lane < warp_size; ++lane) row[lane] = offered[sources[lane]];
  });
  warp.set_predicate(instruction.out[1], lanes, in_range);
}

void shuffle(Decoder& decoder) {
  take_sync(decoder);
  std::ignore = decoder.require_one_of({"b32"});
  const bool wide = decoder.kernel().uses_avx2;
  const std::array handlers{
      Vectorised<run_shuffle<Shuffle::up>>::pick(wide), Vectorised<run_shuffle<Shuffle::down>>::pick(wide),
      Vectorised<run_shuffle<Shuffle::butterfly>>::pick(wide), Vectorised<run_shuffle<Shuffle::index>>::pick(wide)};
  const auto [value, valid] = decoder.sides(0);
  decoder.cost = costs::shuffle;
  emit_collective(decoder, handlers.at(decoder.require_one_of({"up", "down", "bfly", "idx"})),
                  {decoder.destination(*value, Type::b32), optional_predicate(decoder, valid)},
                  {decoder.source(1, Type::b32), decoder.source(2, Type::b32), decoder.source(3, Type::b32)}, 4);
}

template <bool if_none, bool if_some, bool if_all>
void run_vote(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Mask ayes = warp.predicate(instruction.in[1]) & lanes;
  warp.set_predicate(instruction.out[0], lanes,
                     (ayes == 0       ? if_none
                      : ayes == lanes ? if_all
                                      : if_some)
                         ? all_lanes
                         : 0);
}

void run_ballot(Warp& warp, const Instruction& instruction, Mask lanes) {
  write_all(warp, instruction.out[0], lanes, warp.predicate(instruction.in[1]) & lanes);
}

void vote(Decoder& decoder) {
  take_sync(decoder);
  constexpr std::array<Handler, 4> handlers{run_ballot, run_vote<false, false, true>, run_vote<false, true, true>,
                                            run_vote<true, false, true>};
  const std::size_t mode = decoder.require_one_of({"ballot", "all", "any", "uni"});
  const Type type = decoder.take_type();
  if (type != (mode == 0 ? Type::b32 : Type::pred)) decoder.refuse(type);
  decoder.cost = {.integer = 1, .latency = 12};
  emit_collective(decoder, handlers.at(mode), {decoder.destination(0, type)}, {decoder.source(1, Type::pred)}, 2);
}

template <class T, bool needs_all>
void run_match(Warp& warp, const Instruction& instruction, Mask lanes) {
  const T* values = warp.row<T>(instruction.in[1]);
  PerLane<Mask> peers{};
  for (const unsigned lane : Lanes(lanes)) {
    for (const unsigned other : Lanes(lanes)) peers[lane] |= values[other] == values[lane] ? Mask{1} << other : 0;
  }
  const bool all_match = peers[first_lane(lanes)] == lanes;
  for (const unsigned lane : Lanes(lanes))
    warp.words(instruction.out[0])[lane] = needs_all && !all_match ? 0 : peers[lane];
  warp.set_predicate(instruction.out[1], lanes, all_match ? all_lanes : 0);
}

void match(Decoder& decoder) {
  take_sync(decoder);
  const bool needs_all = decoder.require_one_of({"any", "all"}) == 1;
  const Type type = decoder.take_type();
  const auto [peers, all_match] = decoder.sides(0);
  decoder.cost = costs::shuffle;
  with_bits(decoder, type, [&, peers = peers, all_match = all_match]<class T>(T) {
    emit_collective(decoder, needs_all ? run_match<T, true> : run_match<T, false>,
                    {decoder.destination(*peers, Type::b32), optional_predicate(decoder, all_match)},
                    {decoder.source(1, type)}, 2);
  });
}

template <class T, class Operation>
void run_reduction(Warp& warp, const Instruction& instruction, Mask lanes) {
  const LaneReader<T> values(warp, instruction.in[1]);
  T total = values[first_lane(lanes)];
  for (const unsigned lane : Lanes(lanes & (lanes - 1))) total = Operation{}(total, values[lane]);
  write_all(warp, instruction.out[0], lanes, to_stored(total));
}

void reduce(Decoder& decoder) {
  using Least = decltype([](auto a, auto b) { return std::min(a, b); });
  using Greatest = decltype([](auto a, auto b) { return std::max(a, b); });
  take_sync(decoder);
  const bool is_signed = decoder.require_one_of({"s32", "u32", "b32"}) == 0;
  const std::array<Handler, 6> handlers{
      run_reduction<uint32_t, std::plus<>>,
      is_signed ? run_reduction<int32_t, Least> : run_reduction<uint32_t, Least>,
      is_signed ? run_reduction<int32_t, Greatest> : run_reduction<uint32_t, Greatest>,
      run_reduction<uint32_t, std::bit_and<>>,
      run_reduction<uint32_t, std::bit_or<>>,
      run_reduction<uint32_t, std::bit_xor<>>};
  decoder.cost = costs::shuffle;
  emit_collective(decoder, handlers.at(decoder.require_one_of({"add", "min", "max", "and", "or", "xor"})),
                  {decoder.destination(0, Type::b32)}, {decoder.source(1, Type::b32)}, 2);
}

void run_election(Warp& warp, const Instruction& instruction, Mask lanes) {
  write_all(warp, instruction.out[0], lanes, first_lane(lanes));
  warp.set_predicate(instruction.out[1], lanes, lanes & -lanes);
}

void elect(Decoder& decoder) {
  take_sync(decoder);
  const auto [leader, is_leader] = decoder.sides(0);
  decoder.cost = costs::integer;
  emit_collective(decoder, run_election,
                  {decoder.destination(*leader, Type::b32), optional_predicate(decoder, is_leader)}, {}, 1);
}

void active_mask(Decoder& decoder) {
  std::ignore = decoder.require_one_of({"b32"});
  decoder.cost = costs::integer;
  const Handler run = [](Warp& warp, const Instruction& instruction, Mask lanes) {
    const Mask late = warp.block->grid.schedule.keeps_lanes_apart ? lanes & warp.stragglers : 0;
    for (const Mask party : {late, lanes & ~late}) {
      if (party != 0) write_all(warp, instruction.out[0], party, party);
    }
  };
  decoder.emit_as_written(run, {Type::b32});
}

/// Meeting is all there is to it.
void run_warp_barrier(Warp& /*warp*/, const Instruction& /*instruction*/, Mask /*lanes*/) {}

void barrier(Decoder& decoder) {
  if (decoder.take("warp")) {
    take_sync(decoder);
    decoder.cost = {.latency = 4};
    emit_collective(decoder, run_warp_barrier, {}, {}, 0);
    decoder.last_emitted().ordering.releases = true;
    return;
  }
  if (decoder.take("cluster")) return decode_cluster_barrier(decoder);
  decoder.take("cta");
  const bool is_aligned = decoder.take("aligned") || decoder.opcode() == "bar";
  const bool reduces = decoder.take("red");
  const auto kind = static_cast<BarrierKind>(reduces ? 2 + decoder.require_one_of({"popc", "and", "or"})
                                                     : decoder.require_one_of({"sync", "arrive"}));
  const std::size_t first = reduces ? 1 : 0;
  const bool has_count = decoder.argument_count() > 2 * first + 1;
  const Operand number = decoder.source(first, Type::u32);
  const Operand threads = has_count ? decoder.source(first + 1, Type::u32) : Operand{};
  const Operand vote = reduces ? decoder.source(has_count ? 3 : 2, Type::pred) : Operand{};
  const Type type = kind == BarrierKind::count ? Type::u32 : Type::pred;
  const Operand result = reduces && decoder.take(name_of(type)) ? decoder.destination(0, type) : Operand{};
  decoder.cost = {.latency = 24, .is_barrier = true};
  decoder.emit(nullptr, {result}, {number, threads, vote}).immediate = static_cast<std::uint64_t>(kind);
  decoder.function().end_segment(Ending::barrier).is_aligned = is_aligned;
}

constexpr auto opcodes = std::to_array<Opcode>({
    {"shfl", shuffle, Nature::shuffle},
    {"vote", vote},
    {"match", match},
    {"redux", reduce},
    {"elect", elect},
    {"activemask", active_mask},
    {"bar", barrier},
    {"barrier", barrier},
});

}  // namespace

Family warp_opcodes() { return opcodes; }

}  // namespace warpsmith::emulator
