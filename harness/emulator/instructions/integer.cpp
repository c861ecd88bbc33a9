#include <algorithm>
#include <limits>

#include "harness/emulator/decode/function_builder.hpp"
#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/instructions/lanewise.hpp"

namespace warpsmith::emulator {
namespace {

using std::int32_t;
using std::int64_t;
using std::uint32_t;
using std::uint64_t;

template <class T>
using Doubled = std::conditional_t<
    std::is_signed_v<T>,
    std::conditional_t<sizeof(T) == 8, __int128_t, std::conditional_t<sizeof(T) == 4, int64_t, int32_t>>,
    std::conditional_t<sizeof(T) == 8, __uint128_t, std::conditional_t<sizeof(T) == 4, uint64_t, uint32_t>>>;

int32_t clamped(int64_t value) {
  return static_cast<int32_t>(
      std::clamp<int64_t>(value, std::numeric_limits<int32_t>::min(), std::numeric_limits<int32_t>::max()));
}

/// The row of an opcode that also serves floats.
template <void (*decode_integer)(Decoder&, Type)>
void by_type(Decoder& decoder) {
  const Type type = decoder.take_type();
  if (type == Type::f32 || type == Type::f64) return decode_float(decoder, type);
  if (is_half(type)) return decode_half(decoder, type);
  if (type == Type::u16x2 || type == Type::s16x2) return decode_packed_integer(decoder, type);
  if (!is_integer(type)) decoder.refuse(type);
  decoder.cost = costs::integer_of(type);
  decode_integer(decoder, type);
}

/// a + b + carry in. As on a GPU, a subtraction adds the complement, so its flag is set when it does not borrow.
void add_with_carry(Decoder& decoder, Type type, Operand a, Operand b, Operand carry_in) {
  const Operand to = decoder.destination(0, type);
  const bool carries_out = decoder.take("cc");
  if (bytes_of(type) < 4) decoder.refuse(type);
  with_bits(decoder, type, [&]<class T>(T) {
    const Operand sum =
        scalar_value_of(decoder, [](T x, T y, uint32_t in) -> T { return x + y + (in & 1); }, {a, b, carry_in});
    if (carries_out) {
      const auto carry = [](T x, T y, T z) -> uint32_t { return ((x & y) | ((x | y) & ~z)) >> (8 * sizeof(T) - 1); };
      emit_scalar(decoder, carry, decoder.function().carry_flag(), {a, b, sum});
    }
    decoder.assign(to, sum);
  });
}

bool uses_carry(const Decoder& decoder) { return decoder.opcode().ends_with('c') || has(decoder.statement(), "cc"); }

Operand carry_in(Decoder& decoder, uint32_t otherwise) {
  return decoder.opcode().ends_with('c') ? decoder.function().carry_flag() : decoder.literal(otherwise);
}

void add(Decoder& decoder, Type type) {
  if (uses_carry(decoder)) {
    return add_with_carry(decoder, type, decoder.source(1, type), decoder.source(2, type), carry_in(decoder, 0));
  }
  if (type == Type::s32 && decoder.take("sat")) {
    return emit_scalar(decoder, [](int32_t a, int32_t b) { return clamped(int64_t{a} + b); });
  }
  with_bits(decoder, type, [&]<class T>(T) { emit_vector(decoder, [](T a, T b) -> T { return a + b; }); });
}

void subtract(Decoder& decoder, Type type) {
  if (type == Type::s32 && decoder.take("sat")) {
    return emit_scalar(decoder, [](int32_t a, int32_t b) { return clamped(int64_t{a} - b); });
  }
  with_bits(decoder, type, [&]<class T>(T) {
    if (!uses_carry(decoder)) return emit_vector(decoder, [](T a, T b) -> T { return a - b; });
    const Operand complement = scalar_value_of(decoder, [](T b) -> T { return ~b; }, {decoder.source(2, type)});
    add_with_carry(decoder, type, decoder.source(1, type), complement, carry_in(decoder, 1));
  });
}

enum class Part : std::uint8_t { low, high, whole };

Part take_part(Decoder& decoder) { return static_cast<Part>(decoder.require_one_of({"lo", "hi", "wide"})); }

Type product_type(Type type, Part part) { return part == Part::whole && bytes_of(type) == 4 ? Type::b64 : type; }

Operand product(Decoder& decoder, Type type, Part part) {
  const Operand a = decoder.source(1, type);
  const Operand b = decoder.source(2, type);
  if (bytes_of(type) == 8)
    decoder.cost = {.integer = static_cast<std::uint8_t>(part == Part::low ? 3 : 6), .latency = 14};
  Operand result;
  if (part == Part::low) {
    with_bits(decoder, type, [&]<class T>(T) {
      result = value_of(decoder, [](T x, T y) -> T { return x * y; }, {a, b});
    });
    return result;
  }
  with_integer(decoder, type, [&]<class T>(T) {
    const auto high = [](T x, T y) { return static_cast<T>(Doubled<T>{x} * y >> (8 * sizeof(T))); };
    if constexpr (sizeof(T) == 8) {
      if (part == Part::whole) decoder.refuse(type);
      result = scalar_value_of(decoder, high, {a, b});
    } else {
      result = part == Part::high ? value_of(decoder, high, {a, b})
                                  : value_of(decoder, [](T x, T y) -> Doubled<T> { return Doubled<T>{x} * y; }, {a, b});
    }
  });
  return result;
}

Operand product_of_24_bits(Decoder& decoder, Type type, Part part) {
  if (bytes_of(type) != 4 || part == Part::whole) decoder.refuse(type);
  const auto multiply = [](uint32_t a, uint32_t b, uint32_t sign, uint32_t shift) {
    const auto operand = [&](uint32_t bits) { return int64_t{(bits & 0xffffff) ^ sign} - sign; };
    return static_cast<uint32_t>(operand(a) * operand(b) >> shift);
  };
  return scalar_value_of(
      decoder, multiply,
      {decoder.source(1, type), decoder.source(2, type), decoder.literal(is_signed(type) ? 0x800000 : 0),
       decoder.literal(part == Part::high ? 16 : 0)});
}

Operand any_product(Decoder& decoder, Type type, Part part) {
  return decoder.opcode().ends_with("24") ? product_of_24_bits(decoder, type, part) : product(decoder, type, part);
}

void multiply(Decoder& decoder, Type type) {
  const Part part = take_part(decoder);
  const Operand to = decoder.destination(0, product_type(type, part));
  decoder.assign(to, any_product(decoder, type, part));
}

void multiply_add(Decoder& decoder, Type type) {
  const Part part = take_part(decoder);
  if (decoder.opcode() == "mad" && part == Part::low && bytes_of(type) <= 4 && !uses_carry(decoder)) {
    return emit_vector(decoder, [](uint32_t a, uint32_t b, uint32_t c) { return a * b + c; });
  }
  const Type sum_type = product_type(type, part);
  const Operand to = decoder.destination(0, sum_type);
  const Operand term = any_product(decoder, type, part);
  const Operand addend = decoder.source(3, sum_type);
  if (uses_carry(decoder)) return add_with_carry(decoder, sum_type, term, addend, carry_in(decoder, 0));
  if (type == Type::s32 && part == Part::high && decoder.take("sat")) {
    return emit_scalar(decoder, [](int32_t a, int32_t b) { return clamped(int64_t{a} + b); }, to, {term, addend});
  }
  with_bits(decoder, sum_type, [&]<class T>(T) {
    emit_vector(decoder, [](T a, T b) -> T { return a + b; }, to, {term, addend});
  });
}

/// Division by zero gives all ones, as on a GPU. Words divide exactly in fp64, which has vector instructions.
template <class T>
T quotient(T a, T b) {
  using Unsigned = std::make_unsigned_t<T>;
  const bool negates = std::is_signed_v<T> && b == T(-1);
  const T divisor = b == 0 || negates ? 1 : b;
  T result{};
  if constexpr (sizeof(T) == 4) {
    result = static_cast<T>(static_cast<double>(a) / static_cast<double>(divisor));
  } else {
    result = static_cast<T>(a / divisor);
  }
  return b == 0 ? T(-1) : negates ? static_cast<T>(Unsigned{0} - static_cast<Unsigned>(a)) : result;
}

void divide(Decoder& decoder, Type type) {
  decoder.cost = bytes_of(type) == 8 ? Cost{.integer = 30, .special = 3, .latency = 160}
                                     : Cost{.integer = 17, .special = 3, .latency = 110};
  with_integer(decoder, type, [&]<class T>(T) {
    const auto whole = [](T a, T b) { return quotient(a, b); };
    const auto rest = [](T a, T b) {
      return b == 0 ? T(-1) : static_cast<T>(to_stored(a) - to_stored(quotient(a, b)) * to_stored(b));
    };
    if constexpr (sizeof(T) == 4) {
      decoder.opcode() == "div" ? emit_vector(decoder, whole) : emit_vector(decoder, rest);
    } else {
      decoder.opcode() == "div" ? emit_scalar(decoder, whole) : emit_scalar(decoder, rest);
    }
  });
}

void negate(Decoder& decoder, Type type) {
  with_bits(decoder, type, [&]<class T>(T) { emit_vector(decoder, [](T a) -> T { return -a; }); });
}

void absolute(Decoder& decoder, Type type) {
  with_integer(decoder, type, [&]<class T>(T) {
    if constexpr (std::is_signed_v<T>) {
      emit_vector(decoder, [](T a) { return a < 0 ? -to_stored(a) : to_stored(a); });
    } else {
      decoder.refuse(type);
    }
  });
}

void extreme(Decoder& decoder, Type type) {
  const bool is_least = decoder.opcode() == "min";
  if (type == Type::s32 && decoder.take("relu")) {
    return is_least ? emit_scalar(decoder, [](int32_t a, int32_t b) { return std::max(std::min(a, b), 0); })
                    : emit_scalar(decoder, [](int32_t a, int32_t b) {
                        return std::max({a, b, 0});
                      });
  }
  with_integer(decoder, type, [&]<class T>(T) {
    is_least ? emit_vector(decoder, [](T a, T b) { return a < b ? a : b; })
             : emit_vector(decoder, [](T a, T b) { return a > b ? a : b; });
  });
}

void sum_of_difference(Decoder& decoder, Type type) {
  with_integer(decoder, type, [&]<class T>(T) {
    emit_scalar(decoder,
                [](T a, T b, T c) { return to_stored(c) + to_stored(std::max(a, b)) - to_stored(std::min(a, b)); });
  });
}

/// Of several in one word.
int32_t element(uint32_t word, uint32_t index, uint32_t bits, bool is_signed) {
  const uint32_t top = word << (32 - bits * (index + 1));
  return is_signed ? static_cast<int32_t>(top) >> (32 - bits) : static_cast<int32_t>(top >> (32 - bits));
}

bool take_signedness(Decoder& decoder) { return decoder.require_one_of({"u32", "s32"}) == 1; }

template <uint32_t count>
void dot_product(Decoder& decoder) {
  const uint32_t a_is_signed = take_signedness(decoder) ? 1 : 0;
  const uint32_t b_is_signed = take_signedness(decoder) ? 1 : 0;
  Operand b = decoder.source(2, Type::b32);
  if (count == 2 && decoder.require_one_of({"lo", "hi"}) == 1) b = upper_half(decoder, b);
  const auto dot = [](uint32_t x, uint32_t y, uint32_t sum, uint32_t signs) {
    for (uint32_t i = 0; i < count; ++i) {
      sum += static_cast<uint32_t>(element(x, i, 32 / count, (signs & 1) != 0) * element(y, i, 8, (signs & 2) != 0));
    }
    return sum;
  };
  decoder.cost = costs::integer;
  emit_vector(
      decoder, dot, decoder.destination(0, Type::b32),
      {decoder.source(1, Type::b32), b, decoder.source(3, Type::b32), decoder.literal(a_is_signed | b_is_signed << 1)});
}

constexpr auto opcodes = std::to_array<Opcode>({
    {"add", by_type<add>, Nature::arithmetic},
    {"addc", by_type<add>},
    {"sub", by_type<subtract>, Nature::arithmetic},
    {"subc", by_type<subtract>},
    {"mul", by_type<multiply>, Nature::arithmetic},
    {"mul24", by_type<multiply>},
    {"mad", by_type<multiply_add>, Nature::arithmetic},
    {"madc", by_type<multiply_add>},
    {"mad24", by_type<multiply_add>},
    {"div", by_type<divide>, Nature::arithmetic},
    {"rem", by_type<divide>},
    {"neg", by_type<negate>, Nature::arithmetic},
    {"abs", by_type<absolute>, Nature::arithmetic},
    {"min", by_type<extreme>, Nature::arithmetic},
    {"max", by_type<extreme>, Nature::arithmetic},
    {"sad", by_type<sum_of_difference>},
    {"dp4a", dot_product<4>},
    {"dp2a", dot_product<2>},
});

}  // namespace

Family integer_opcodes() { return opcodes; }

}  // namespace warpsmith::emulator
