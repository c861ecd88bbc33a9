#include "harness/emulator/decode/function_builder.hpp"
#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/instructions/lanewise.hpp"
#include "harness/emulator/run/regions.hpp"

namespace warpsmith::emulator {
namespace {

using std::uint32_t;
using std::uint64_t;

/// The only time there is: the instructions that the block has run. It is repeatable, and it passes.
void read_clock(Warp& warp, const Instruction& instruction, Mask lanes) {
  for (const unsigned lane : Lanes(lanes)) warp.row<uint64_t>(instruction.out[0])[lane] = warp.block->instructions;
}

std::optional<Operand> clock_named(Decoder& decoder, std::string_view name) {
  const bool is_wide = name == "%clock64" || name == "%globaltimer";
  const bool is_upper = name == "%clock_hi" || name == "%globaltimer_hi";
  if (!is_wide && !is_upper && name != "%clock" && name != "%globaltimer_lo") return std::nullopt;
  const Operand time = decoder.temporary(Width::wide);
  decoder.emit(read_clock, {time}, {});
  if (is_upper) return scalar_value_of(decoder, [](uint64_t a) { return static_cast<uint32_t>(a >> 32); }, {time});
  return is_wide ? time : narrowed(decoder, time);
}

Type part_type(Decoder& decoder, Type whole, std::size_t count) {
  const std::size_t bytes = count == 2 || count == 4 ? bytes_of(whole) / count : 0;
  if (bytes == 0) decoder.refuse(whole);
  return bytes == 4 ? Type::b32 : bytes == 2 ? Type::b16 : Type::b8;
}

void pack(Decoder& decoder, Type type) {
  const std::vector<ptx::Argument>& parts = decoder.argument(1).parts;
  const Type part = part_type(decoder, type, parts.size());
  std::vector<Operand> values;
  values.reserve(parts.size());
  for (const ptx::Argument& argument : parts) values.push_back(decoder.source(argument, part));
  for (uint32_t bytes = bytes_of(part); values.size() > 1; bytes *= 2) {
    for (std::size_t i = 0; i < values.size() / 2; ++i) {
      const Operand low = values[2 * i];
      const Operand high = values[2 * i + 1];
      values[i] =
          bytes == 1   ? value_of(decoder, [](uint32_t a, uint32_t b) { return (a & 0xff) | b << 8; }, {low, high})
          : bytes == 2 ? packed_halves(decoder, low, high)
                       : value_of(decoder, [](uint32_t a, uint32_t b) { return a | uint64_t{b} << 32; }, {low, high});
    }
    values.resize(values.size() / 2);
  }
  if (part != Type::b32) decoder.cost = costs::integer;
  decoder.assign(decoder.destination(0, type), values.front());
}

void unpack(Decoder& decoder, Type type) {
  const std::vector<ptx::Argument>& parts = decoder.argument(0).parts;
  const Type part = part_type(decoder, type, parts.size());
  const Operand whole = decoder.source(1, type);
  with_bits(decoder, type, [&]<class T>(T) {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      emit_vector(decoder, [](T a, T shift) { return static_cast<uint32_t>(a >> shift); },
                  decoder.destination(parts[i], part), {whole, decoder.literal(8 * i * bytes_of(part), width_for<T>)});
    }
  });
}

void move(Decoder& decoder) {
  const bool is_128_bits = decoder.take("b128");
  const Type type = is_128_bits ? Type::b64 : decoder.take_type();
  decoder.cost = costs::folded;
  if (const std::size_t count = is_128_bits ? 2 : take_vector_size(decoder); count > 1) {
    std::vector<Operand> saved;
    for (const ptx::Argument& from : decoder.elements(1, count)) {
      decoder.copy(saved.emplace_back(decoder.temporary(width_of(type))), decoder.source(from, type));
    }
    const std::vector<ptx::Argument> to = decoder.elements(0, count);
    for (std::size_t i = 0; i < count; ++i) decoder.copy(decoder.destination(to[i], type), saved[i]);
    return;
  }
  if (decoder.argument(1).kind == ptx::Argument::Kind::vector) return pack(decoder, type);
  if (decoder.argument(0).kind == ptx::Argument::Kind::vector) return unpack(decoder, type);
  const Operand to = decoder.destination(0, type);
  const std::optional<Operand> time = clock_named(decoder, decoder.argument(1).name);
  decoder.assign(to, time ? *time : decoder.source(1, type));
}

/// Global, constant and parameter addresses are generic as they stand.
Address window_of(Space space) {
  return space == Space::shared ? shared_window : space == Space::local ? local_window : 0;
}

void convert_address(Decoder& decoder) {
  const bool is_to_space = decoder.take("to");
  const Address window = window_of(take_space(decoder));
  if (const Type type = decoder.take_type(); type != Type::u64) decoder.refuse(type);
  decoder.cost = costs::folded;
  const Operand to = decoder.destination(0, Type::u64);
  const Operand from = decoder.source(1, Type::u64);
  if (window == 0) return decoder.copy(to, from);
  emit_vector(decoder, [](uint64_t a, uint64_t b) { return a + b; }, to,
              {from, decoder.literal(is_to_space ? -window : window, Width::wide)});
}

template <bool in_whole_cluster>
void is_in_space(Warp& warp, const Instruction& instruction, Mask lanes) {
  Mask holds = 0;
  for (const unsigned lane : Lanes(lanes)) {
    const Address address = warp.value(instruction.in[0], lane);
    const Allocation* allocation = warp.block->grid.memory.near(address);
    Space space = allocation != nullptr && allocation->is_constant ? Space::constant : Space::global;
    if (slot_of(address) == slot_of(shared_window)) space = Space::shared;
    if (slot_of(address) == slot_of(local_window)) space = Space::local;
    if (slot_of(address) == slot_of(parameter_window)) space = Space::parameter;
    if (!in_whole_cluster && shared_region(*warp.block, shared_window, address).owner != nullptr) continue;
    holds |= space == static_cast<Space>(instruction.immediate) ? Mask{1} << lane : 0;
  }
  warp.set_predicate(instruction.out[0], lanes, holds);
}

void test_space(Decoder& decoder) {
  const bool in_whole_cluster = decoder.take("shared::cluster");
  const Space space = in_whole_cluster ? Space::shared : take_space(decoder);
  decoder.cost = costs::integer;
  decoder.emit_as_written(in_whole_cluster ? is_in_space<true> : is_in_space<false>, {Type::pred, Type::u64});
  decoder.last_emitted().immediate = static_cast<uint64_t>(space);
}

constexpr auto opcodes = std::to_array<Opcode>({{"mov", move}, {"cvta", convert_address}, {"isspacep", test_space}});

}  // namespace

void emit_move(Decoder& decoder, Operand to, Operand from) {
  with_bits(decoder, to.width == Width::wide ? Type::b64 : Type::b32,
            [&]<class T>(T) { emit_vector(decoder, [](T a) { return a; }, to, {from}); });
}

Operand upper_half(Decoder& decoder, Operand word) {
  return value_of(decoder, [](uint32_t a) { return a >> 16; }, {word});
}

Operand packed_halves(Decoder& decoder, Operand low, Operand high) {
  return value_of(decoder, [](uint32_t a, uint32_t b) { return (a & 0xffff) | b << 16; }, {low, high});
}

Family move_opcodes() { return opcodes; }

}  // namespace warpsmith::emulator
