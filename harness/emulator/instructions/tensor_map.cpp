#include "harness/launch/tensor_map.hpp"

#include <cstring>

#include "harness/emulator/decode/function_builder.hpp"
#include "harness/emulator/instructions/asynchronous.hpp"
#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/run/bulk_copy.hpp"
#include "harness/emulator/run/follower.hpp"

// Tensor maps that a kernel changes, as grouped GEMMs do.
namespace warpsmith::emulator {
namespace {

constexpr std::uint32_t map_bytes = sizeof(TensorMap);

enum class Field : std::uint8_t { address, rank, type, interleave, swizzle, fill, box, extent, stride, step };

/// PTX numbers f32.ftz before f64 and bf16, and the driver after them.
TensorMap::Type type_numbered(std::uint8_t number) {
  constexpr std::uint8_t f32_ftz = 8;
  if (number == f32_ftz) return TensorMap::Type::f32_ftz;
  return static_cast<TensorMap::Type>(number == f32_ftz + 1 || number == f32_ftz + 2 ? number - 1 : number);
}

void set_field(TensorMap& map, Field field, std::size_t dimension, std::uint64_t value) {
  const auto small = static_cast<std::uint8_t>(value);
  switch (field) {
    case Field::address:
      map.address = value;
      break;
    case Field::rank:
      map.rank = static_cast<std::uint8_t>(small + 1);
      break;
    case Field::type:
      map.type = type_numbered(small);
      break;
    case Field::interleave:
      map.interleave = static_cast<TensorMap::Interleave>(small);
      break;
    case Field::swizzle:
      map.swizzle = static_cast<TensorMap::Swizzle>(small);
      break;
    case Field::fill:
      map.fills_with_nan = small;
      break;
    case Field::box:
      map.box.at(dimension) = static_cast<std::uint32_t>(value);
      break;
    case Field::extent:
      map.extents.at(dimension) = value;
      break;
    case Field::stride:
      map.strides.at(dimension) = value;
      break;
    case Field::step:
      map.steps.at(dimension) = small;
      break;
  }
}

Located locate_map(const Actor& actor, Operand address, AccessKind kind) {
  return locate_range(actor.warp, actor.instruction, actor.lane, Space::generic, actor.value(address), map_bytes, 64,
                      kind);
}

void show_map(const Actor& actor, AccessKind kind, const Located& place, const std::byte* stored) {
  show(actor.warp,
       {actor.instruction, actor.lane, kind, place.space, place.owner, place.start, map_bytes, place.host, stored});
}

/// The field `immediate` of the map at in[0] becomes in[1], for the dimension in[2].
void run_replace(Warp& warp, const Instruction& instruction, Mask lanes) {
  for (const unsigned lane : Lanes(lanes)) {
    const Actor actor{warp, instruction, lane};
    const Located place = locate_map(actor, instruction.in[0], AccessKind::store);
    TensorMapBytes bytes;
    std::memcpy(bytes.data(), place.host, map_bytes);
    auto map = std::bit_cast<TensorMap>(bytes);
    set_field(map, static_cast<Field>(instruction.immediate), actor.word(instruction.in[2]),
              actor.value(instruction.in[1]));
    bytes = std::bit_cast<TensorMapBytes>(map);
    show_map(actor, AccessKind::store, place, bytes.data());
    std::memcpy(place.host, bytes.data(), map_bytes);
  }
}

void replace(Decoder& decoder) {
  decoder.take("tile");
  decoder.take("b1024");
  const auto field = static_cast<Field>(
      decoder.require_one_of({"global_address", "rank", "elemtype", "interleave_layout", "swizzle_mode", "fill_mode",
                              "box_dim", "global_dim", "global_stride", "element_stride"}));
  const bool has_dimension = field >= Field::box;
  const std::uint64_t dimension = has_dimension ? decoder.argument(1).number.bits : 0;
  if (dimension >= TensorMap::max_rank - (field == Field::stride ? 1 : 0)) decoder.refuse("it names no dimension");
  const Space space = take_space(decoder);
  const Operand value = decoder.source(has_dimension ? 2 : 1, decoder.take_type());
  const Operand address = generic_address(decoder, 0, space);
  decoder.emit(run_replace, {}, {address, value, decoder.literal(dimension)}).immediate =
      static_cast<std::uint64_t>(field);
  note_store(decoder, space, sizeof(std::uint64_t));
  decoder.kernel().stores_anywhere |= space != Space::shared;
}

/// The warp copies one map, to in[1] from in[2].
void run_publish(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Actor actor{warp, instruction, first_lane(lanes)};
  const Located to =
      locate_in(actor, Space::global, actor.value(instruction.in[1]), map_bytes, map_bytes, AccessKind::store);
  const Located from = locate_map(actor, instruction.in[2], AccessKind::load);
  for (Observer* observer : warp.block->observers) observer->sync_lanes(warp, lanes);
  show_map(actor, AccessKind::load, from, nullptr);
  show_map(actor, AccessKind::store, to, from.host);
  follow_copy(warp, instruction, actor.lane, {nullptr, to.start}, {from.owner, from.start}, map_bytes);
  std::memcpy(to.host, from.host, map_bytes);
  ++warp.block->changes;
}

void publish(Decoder& decoder) {
  skip_ordering(decoder);
  while (decoder.take_one_of({"global", "shared::cta", "tensormap::generic", "sync", "aligned"})) {
  }
  decoder.argument(2);  // Always 128.
  const Operand to = generic_address(decoder, 0, Space::global);
  const Operand from = generic_address(decoder, 1, Space::shared);
  decoder.emit(run_publish, {}, {decoder.literal(all_lanes), to, from});
  decoder.function().end_segment(Ending::collective);
  note_store(decoder, Space::global, sizeof(std::uint64_t));
  decoder.kernel().stores_anywhere = true;
}

void tensor_map(Decoder& decoder) {
  decoder.cost = {.latency = costs::shared_latency};
  return decoder.require_one_of({"replace", "cp_fenceproxy"}) == 0 ? replace(decoder) : publish(decoder);
}

constexpr auto opcodes = std::to_array<Opcode>({{"tensormap", tensor_map, Nature::steering}});

}  // namespace

Family tensor_map_opcodes() { return opcodes; }

}  // namespace warpsmith::emulator
