#include <algorithm>
#include <functional>

#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/instructions/lanewise.hpp"

namespace warpsmith::emulator {
namespace {

using std::uint32_t;
using std::uint64_t;

template <class T>
constexpr uint32_t bits_in = 8 * sizeof(T);

/// The lowest `count` bits, for any count.
template <class T>
T ones(uint32_t count) {
  return count >= bits_in<T> ? ~T{0} : (T{1} << count) - 1;
}

template <class Operation>
void combine_predicates(Warp& warp, const Instruction& instruction, Mask lanes) {
  warp.set_predicate(instruction.out[0], lanes,
                     Operation{}(warp.predicate(instruction.in[0]), warp.predicate(instruction.in[1])));
}

Type take_costed_type(Decoder& decoder) {
  const Type type = decoder.take_type();
  decoder.cost = costs::integer_of(type);
  return type;
}

/// For operations that exist only for 32 and 64 bits.
template <class Visit>
void with_long_bits(Decoder& decoder, Type type, Visit visit) {
  if (bytes_of(type) < 4) decoder.refuse(type);
  with_bits(decoder, type, visit);
}

void take_word_type(Decoder& decoder) {
  if (const Type type = take_costed_type(decoder); type != Type::b32) decoder.refuse(type);
}

template <Logic logic, class Operation>
void bitwise(Decoder& decoder) {
  const Type type = take_costed_type(decoder);
  if (type != Type::pred) {
    return with_bits(decoder, type,
                     [&]<class T>(T) { emit_vector(decoder, [](T a, T b) -> T { return Operation{}(a, b); }); });
  }
  // ptxas merges most of these into the comparison before.
  decoder.cost = costs::folded;
  emit_logic(decoder, logic, decoder.destination(0, type), decoder.source(1, type), decoder.source(2, type));
}

void complement(Decoder& decoder) {
  const Type type = take_costed_type(decoder);
  if (type != Type::pred)
    return with_bits(decoder, type, [&]<class T>(T) { emit_vector(decoder, [](T a) -> T { return ~a; }); });
  decoder.cost = costs::folded;
  emit_logic(decoder, Logic::differ, decoder.destination(0, type), decoder.source(1, type), decoder.flag(true));
}

void logical_not(Decoder& decoder) {
  with_integer(decoder, take_costed_type(decoder),
               [&]<class T>(T) { emit_scalar(decoder, [](T a) { return static_cast<T>(a == 0); }); });
}

void look_up_table(Decoder& decoder) {
  take_word_type(decoder);
  const auto look_up = [](uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
    uint32_t result = 0;
    for (uint32_t row = 0; row < 8; ++row) {
      result |= -(table >> row & 1) & ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
    }
    return result;
  };
  const auto [word, flag] = decoder.sides(0);
  const Operand result = decoder.destination(*word, Type::b32);
  const auto source = [&](std::size_t i) { return decoder.source(i, Type::b32); };
  emit_vector(decoder, look_up, result, {source(1), source(2), source(3), source(4)});
  if (flag == nullptr) return;
  emit_logic(decoder, static_cast<Logic>(decoder.require_one_of({"and", "or"})), decoder.destination(*flag, Type::pred),
             value_of(decoder, [](uint32_t a) { return a != 0; }, {result}), decoder.source(5, Type::pred));
}

void shift_left(Decoder& decoder) {
  with_bits(decoder, take_costed_type(decoder), [&]<class T>(T) {
    emit_vector(decoder, [](T a, uint32_t by) -> T {
      return (a << (T{by} & (bits_in<T> - 1))) & (T{by} < bits_in<T> ? ~T{0} : 0);
    });
  });
}

void shift_right(Decoder& decoder) {
  with_integer(decoder, take_costed_type(decoder), [&]<class T>(T) {
    emit_vector(decoder, [](T a, uint32_t by) -> Stored<T> {
      using Bits = Stored<T>;
      const Bits sign = std::is_signed_v<T> && a < T{1} && a != 0 ? ~Bits{0} : 0;
      const Bits kept = Bits{by} < bits_in<Bits> ? ~Bits{0} : 0;
      return (((to_stored(a) ^ sign) >> (Bits{by} & (bits_in<Bits> - 1))) & kept) ^ sign;
    });
  });
}

void funnel_shift(Decoder& decoder) {
  take_word_type(decoder);
  const bool is_left = decoder.require_one_of({"l", "r"}) == 0;
  const bool clamps = decoder.require_one_of({"wrap", "clamp"}) == 1;
  const auto shift = [](uint32_t low, uint32_t high, uint32_t by, uint32_t mask, uint32_t left) {
    const uint32_t count = std::min(by & mask, 32U);
    return static_cast<uint32_t>((uint64_t{high} << 32 | low) >> uint64_t{left != 0 ? 32 - count : count});
  };
  emit_vector(decoder, shift, decoder.destination(0, Type::b32),
              {decoder.source(1, Type::b32), decoder.source(2, Type::b32), decoder.source(3, Type::b32),
               decoder.literal(clamps ? ~0U : 31), decoder.literal(is_left ? 1 : 0)});
}

void population_count(Decoder& decoder) {
  decoder.cost = costs::special;
  with_long_bits(decoder, decoder.take_type(),
                 [&]<class T>(T) { emit_vector(decoder, [](T a) { return std::popcount(a); }); });
}

void leading_zeros(Decoder& decoder) {
  decoder.cost = costs::special;
  with_long_bits(decoder, decoder.take_type(),
                 [&]<class T>(T) { emit_scalar(decoder, [](T a) { return std::countl_zero(a); }); });
}

void reverse(Decoder& decoder) {
  decoder.cost = costs::special;
  with_long_bits(decoder, decoder.take_type(), [&]<class T>(T) {
    emit_scalar(decoder, [](T a) {
      T mask = ~T{0};
      for (uint32_t size = bits_in<T> / 2; size > 0; size /= 2) {
        mask ^= mask << size;
        a = (a >> size & mask) | (a & mask) << size;
      }
      return a;
    });
  });
}

void find_highest(Decoder& decoder) {
  decoder.cost = costs::special;
  const Type type = decoder.take_type();
  with_long_bits(decoder, type, [&]<class T>(T) {
    const auto find = [](T a, bool is_signed, bool as_shift) -> uint32_t {
      if (is_signed && a >> (bits_in<T> - 1) != 0) a = ~a;
      const auto zeros = static_cast<uint32_t>(std::countl_zero(a));
      return a == 0 ? ~0U : as_shift ? zeros : bits_in<T> - 1 - zeros;
    };
    emit_scalar(decoder, find, decoder.destination(0, Type::b32),
                {decoder.source(1, type), decoder.flag(is_signed(type)), decoder.flag(decoder.take("shiftamt"))});
  });
}

void find_nth_set(Decoder& decoder) {
  take_word_type(decoder);
  decoder.cost = {.integer = 30, .special = 5, .latency = 200};
  emit_scalar(decoder, [](uint32_t mask, uint32_t base, std::int32_t offset) {
    if (offset == 0) return base < 32 && has_lane(mask, base) ? base : ~0U;
    const std::int32_t step = offset > 0 ? 1 : -1;
    for (uint32_t position = base; position < 32; position += step) {
      if (has_lane(mask, position) && (offset -= step) == 0) return position;
    }
    return ~0U;
  });
}

/// The 64-bit forms take the whole of their position and length, and the 32-bit ones only a byte.
template <class T>
uint32_t field_number(uint32_t number) {
  return sizeof(T) == 4 ? number & 0xff : std::min(number, 0xffU);
}

void extract_field(Decoder& decoder) {
  const Type type = take_costed_type(decoder);
  with_long_bits(decoder, type, [&]<class T>(T) {
    const auto extract = [](T a, uint32_t start, uint32_t length, bool is_signed) -> T {
      start = field_number<T>(start);
      length = field_number<T>(length);
      if (length == 0) return 0;
      const T present = ones<T>(std::min(length, bits_in<T> - std::min(start, bits_in<T>)));
      const bool is_negative = is_signed && (a >> std::min(start + length - 1, bits_in<T> - 1) & 1) != 0;
      return (a >> (start & (bits_in<T> - 1)) & present) | (is_negative ? ~present : 0);
    };
    emit_scalar(decoder, extract, decoder.destination(0, type),
                {decoder.source(1, type), decoder.source(2, Type::u32), decoder.source(3, Type::u32),
                 decoder.flag(is_signed(type))});
  });
}

void insert_field(Decoder& decoder) {
  with_long_bits(decoder, take_costed_type(decoder), [&]<class T>(T) {
    emit_scalar(decoder, [](T field, T base, uint32_t start, uint32_t length) -> T {
      start = field_number<T>(start);
      if (start >= bits_in<T>) return base;
      const T mask = ones<T>(field_number<T>(length)) << start;
      return (base & ~mask) | (field << start & mask);
    });
  });
}

Operand take_count_mask(Decoder& decoder) {
  return decoder.literal(decoder.require_one_of({"wrap", "clamp"}) == 0 ? 31 : ~0U);
}

void bit_mask(Decoder& decoder) {
  take_word_type(decoder);
  const auto mask = [](uint32_t start, uint32_t length, uint32_t count_mask) {
    return (start & count_mask) >= 32 ? 0 : ones<uint32_t>(length & count_mask) << (start & count_mask);
  };
  emit_scalar(decoder, mask, decoder.destination(0, Type::b32),
              {decoder.source(1, Type::b32), decoder.source(2, Type::b32), take_count_mask(decoder)});
}

void extend_field(Decoder& decoder) {
  const Type type = take_costed_type(decoder);
  const auto extend = [](uint32_t a, uint32_t length, uint32_t count_mask, bool is_signed) {
    const auto kept = ones<uint32_t>(length & count_mask);
    return is_signed && (a & kept & ~(kept >> 1)) != 0 ? a | ~kept : a & kept;
  };
  emit_scalar(
      decoder, extend, decoder.destination(0, type),
      {decoder.source(1, type), decoder.source(2, Type::b32), take_count_mask(decoder), decoder.flag(is_signed(type))});
}

void permute(Decoder& decoder) {
  take_word_type(decoder);
  Operand selectors = decoder.source(3, Type::b32);
  // Each named mode is four ordinary selectors, of which the operand's lowest two bits pick one.
  constexpr std::array<uint64_t, 6> modes{0x6543'5432'4321'3210, 0x0123'7012'6701'5670, 0x3333'2222'1111'0000,
                                          0x3333'3222'3211'3210, 0x3210'2210'1110'0000, 0x3232'1010'3232'1010};
  if (const auto mode = decoder.take_one_of({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"})) {
    const auto pick = [](uint64_t table, uint32_t index) { return static_cast<uint32_t>(table >> (16 * (index & 3))); };
    selectors = scalar_value_of(decoder, pick, {decoder.literal(modes.at(*mode), Width::wide), selectors});
  }
  const auto gather = [](uint32_t a, uint32_t b, uint32_t nibbles) {
    uint32_t result = 0;
    for (uint32_t i = 0; i < 4; ++i) {
      const uint32_t nibble = nibbles >> (4 * i);
      const uint32_t byte = ((nibble & 4) != 0 ? b : a) >> (8 * (nibble & 3)) & 0xff;
      result |= ((nibble & 8) != 0 ? (byte >> 7) * 0xff : byte) << (8 * i);
    }
    return result;
  };
  emit_vector(decoder, gather, decoder.destination(0, Type::b32),
              {decoder.source(1, Type::b32), decoder.source(2, Type::b32), selectors});
}

constexpr auto opcodes = std::to_array<Opcode>({
    {"and", bitwise<Logic::both, std::bit_and<>>},
    {"or", bitwise<Logic::either, std::bit_or<>>},
    {"xor", bitwise<Logic::differ, std::bit_xor<>>},
    {"not", complement},
    {"cnot", logical_not},
    {"lop3", look_up_table},
    {"shl", shift_left, Nature::shift},
    {"shr", shift_right, Nature::shift},
    {"shf", funnel_shift},
    {"popc", population_count},
    {"clz", leading_zeros},
    {"brev", reverse},
    {"bfind", find_highest},
    {"fns", find_nth_set},
    {"bfe", extract_field, Nature::shift},
    {"bfi", insert_field},
    {"bmsk", bit_mask, Nature::shift},
    {"szext", extend_field},
    {"prmt", permute},
});

}  // namespace

void emit_logic(Decoder& decoder, Logic logic, Operand to, Operand a, Operand b) {
  constexpr std::array<Handler, 3> handlers{combine_predicates<std::bit_and<>>, combine_predicates<std::bit_or<>>,
                                            combine_predicates<std::bit_xor<>>};
  decoder.emit_checked(handlers.at(static_cast<std::size_t>(logic)), to, {a, b},
                       {Width::predicate, Width::predicate, Width::predicate});
}

Family bit_opcodes() { return opcodes; }

}  // namespace warpsmith::emulator
