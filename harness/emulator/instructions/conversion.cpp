#include <algorithm>
#include <limits>

#include "harness/base/small_float.hpp"
#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/instructions/float_maths.hpp"
#include "harness/emulator/instructions/lanewise.hpp"

// `cvt`, as a chain of simple steps: widen the source to a word, f32 or f64, convert, and narrow the result.
namespace warpsmith::emulator {
namespace {

using std::int32_t;
using std::int64_t;
using std::uint32_t;
using std::uint64_t;

bool is_fp8(Type type) { return type == Type::e4m3x2 || type == Type::e5m2x2; }
bool is_scalar_float(Type type) {
  return type == Type::f16 || type == Type::bf16 || type == Type::f32 || type == Type::f64;
}

uint64_t greatest(Type type) { return ~uint64_t{0} >> (64 - 8 * bytes_of(type) + (is_signed(type) ? 1 : 0)); }
uint64_t least(Type type) { return is_signed(type) ? ~greatest(type) : 0; }

Operand fitted(Decoder& decoder, Operand value, Type to, bool is_signed) {
  if (bytes_of(to) == 8) return value.width == Width::wide ? value : widened(decoder, value, is_signed);
  return value.width == Width::wide ? narrowed(decoder, value) : value;
}

Operand clamped(Decoder& decoder, Operand value, bool is_signed, uint64_t low, uint64_t high) {
  const auto clamp = [](uint64_t a, bool has_sign, int64_t lowest, uint64_t highest) {
    const auto as_signed = static_cast<int64_t>(a);
    return has_sign && as_signed < 0 ? static_cast<uint64_t>(std::max(as_signed, lowest)) : std::min(a, highest);
  };
  return scalar_value_of(decoder, clamp,
                         {fitted(decoder, value, Type::b64, is_signed), decoder.flag(is_signed),
                          decoder.literal(low, Width::wide), decoder.literal(high, Width::wide)});
}

Operand integer_to_integer(Decoder& decoder, Operand value, Type to, Type from) {
  const bool saturates = decoder.take("sat");
  decoder.cost = saturates || (is_signed(from) && bytes_of(to) > bytes_of(from)) || bytes_of(from) < 4 ? costs::integer
                                                                                                       : costs::folded;
  if (saturates) value = clamped(decoder, value, is_signed(from), least(to), greatest(to));
  value = fitted(decoder, value, to, is_signed(from));
  return decoder.register_bytes(decoder.argument(0)) > bytes_of(to) ? extended(decoder, value, to) : value;
}

template <class Format>
uint32_t encode_directed(float value, Rounding rounding) {
  const uint32_t nearest = Format::encode(value);
  const float error = std::abs(Format::decode(nearest)) - std::abs(value);
  const bool goes_outward = rounding == (std::signbit(value) ? Rounding::down : Rounding::up);
  return goes_outward ? nearest + (error < 0 ? 1 : 0) : nearest - (error > 0 ? 1 : 0);
}

/// What narrowing to a half, or to a pair of them, may ask for.
struct HalfOptions {
  explicit HalfOptions(Decoder& decoder)
      : rounding(take_rounding(decoder)), stays_finite(decoder.take("satfinite")), rectifies(decoder.take("relu")) {}

  Rounding rounding;
  bool stays_finite;
  bool rectifies;
};

Operand float_to_half(Decoder& decoder, Operand value, Type to, HalfOptions options) {
  const Operand half = with_format(to, [&]<class Format>(Format) {
    const auto directed = [](float a, uint32_t mode) {
      return encode_directed<Format>(a, static_cast<Rounding>(mode));
    };
    const auto finite = [](uint32_t a) { return (a & 0x7fff) == Format::infinity ? a - 1 : a; };
    const Operand rounded =
        options.rounding == Rounding::nearest
            ? value_of(decoder, [](float a) { return Format::encode(a); }, {value})
            : scalar_value_of(decoder, directed, {value, decoder.literal(static_cast<uint64_t>(options.rounding))});
    return options.stays_finite ? scalar_value_of(decoder, finite, {rounded}) : rounded;
  });
  return options.rectifies ? rectified_halves(decoder, half, to) : half;
}

template <class T>
Operand number_to_float(Decoder& decoder, Operand value, Type to) {
  if (is_half(to)) {
    using Exact = std::conditional_t<sizeof(T) == 8 && std::is_integral_v<T>, long double, double>;
    return scalar_value_of(decoder, [](T a) { return round_to_odd(static_cast<Exact>(a)); }, {value});
  }
  const Rounding rounding = take_rounding(decoder);
  const auto convert = [&]<class Float>(Float) {
    const auto cast = [](T a) { return static_cast<Float>(a); };
    if constexpr (sizeof(T) == 4 || std::is_floating_point_v<T>) {
      // Vector code converts unsigned words in two steps, whose sum is -0 when rounded down.
      if (std::is_signed_v<T> || rounding == Rounding::nearest) return value_of(decoder, cast, {value});
    }
    return scalar_value_of(decoder, cast, {value});
  };
  const Operand result = to == Type::f64 ? convert(double{}) : convert(float{});
  round_last(decoder, rounding);
  return result;
}

Operand integer_to_float(Decoder& decoder, Operand value, Type to, Type from) {
  if (bytes_of(from) == 8)
    return is_signed(from) ? number_to_float<int64_t>(decoder, value, to)
                           : number_to_float<uint64_t>(decoder, value, to);
  return from == Type::u32 ? number_to_float<uint32_t>(decoder, value, to)
                           : number_to_float<int32_t>(decoder, value, to);
}

/// Adding 2^23, or 2^52, rounds to a whole number in the mode that is set.
Operand whole_number(Decoder& decoder, Operand value, Rounding rounding) {
  const auto round = [&]<class T>(T) {
    const auto whole = [](T a) {
      constexpr T big = 1 / std::numeric_limits<T>::epsilon();
      const T rounder = std::copysign(big, a);
      return std::abs(a) < big ? std::copysign(a + rounder - rounder, a) : a;
    };
    return value_of(decoder, whole, {value});
  };
  const Operand result = value.width == Width::wide ? round(double{}) : round(float{});
  round_last(decoder, rounding);
  return result;
}

Operand as_double(Decoder& decoder, Operand value) {
  return value.width == Width::wide ? value : value_of(decoder, [](float a) { return double{a}; }, {value});
}

/// Of a float that is already whole, or that is to be truncated.
Operand float_to_integer(Decoder& decoder, Operand value, Type to, Type from) {
  decoder.take("sat");
  if (to == Type::s32 && from != Type::f64) {
    const auto truncate = [](float a) {
      const float above_least = a > -0x1p31F ? a : -0x1p31F;
      const auto inside = static_cast<int32_t>(a < 0x1p31F ? above_least : 0);
      return a >= 0x1p31F ? std::numeric_limits<int32_t>::max() : inside;
    };
    return value_of(decoder, truncate, {value});
  }
  const auto truncate = [](double a, int64_t low, uint64_t high, uint64_t for_nan) {
    if (std::isnan(a)) return for_nan;
    if (a >= static_cast<double>(high)) return high;
    if (a <= static_cast<double>(low)) return static_cast<uint64_t>(low);
    return a < 0 ? static_cast<uint64_t>(static_cast<int64_t>(a)) : static_cast<uint64_t>(a);
  };
  const uint64_t top_bit = uint64_t{1} << (8 * bytes_of(to) - 1);
  const uint64_t for_nan = from != Type::f64 && bytes_of(to) < 8 ? 0 : is_signed(to) ? least(to) : top_bit;
  const auto wide = [&](uint64_t bits) { return decoder.literal(bits, Width::wide); };
  const Operand result = scalar_value_of(
      decoder, truncate, {as_double(decoder, value), wide(least(to)), wide(greatest(to)), wide(for_nan)});
  return fitted(decoder, result, to, false);
}

Operand float_to_tf32(Decoder& decoder, Operand value) {
  const std::size_t mode = decoder.require_one_of({"rna", "rn", "rz"});
  const auto round = [](float a, uint32_t half, uint32_t to_even, bool stays_finite, bool rectifies) -> uint32_t {
    if (std::isnan(a)) return 0x7fffe000;
    if (rectifies && a <= 0) return 0;
    const uint32_t rounded = (bits_of(a) + half + (bits_of(a) >> 13 & to_even)) & ~0x1fffU;
    return stays_finite && std::isinf(float_of(rounded)) ? rounded - 0x2000 : rounded;
  };
  return scalar_value_of(
      decoder, round,
      {value, decoder.literal(std::array{0x1000, 0xfff, 0}.at(mode)), decoder.literal(mode == 1 ? 1 : 0),
       decoder.flag(decoder.take("satfinite")), decoder.flag(decoder.take("relu"))});
}

Operand scalar_conversion(Decoder& decoder, Type to, Type from) {
  Operand value = decoder.low_part(decoder.argument(1), from);
  if (is_integer(from)) value = extended(decoder, value, from);
  if (is_integer(from) && is_integer(to)) return integer_to_integer(decoder, value, to, from);

  const bool flushes = decoder.take("ftz");
  const auto to_whole = is_integer(from) ? std::nullopt : decoder.take_one_of({"rni", "rzi", "rmi", "rpi"});
  decoder.cost = to == from && !to_whole ? costs::fp32 : costs::special;
  if (is_half(from) && to == Type::f32) decoder.cost = from == Type::f16 ? costs::fp16 : costs::integer;
  if (is_half(from)) value = half_as_float(decoder, value, from);
  if (from == Type::f32 && flushes) value = flushed(decoder, value);
  if (to_whole && !(is_integer(to) && static_cast<Rounding>(*to_whole) == Rounding::zero)) {
    value = whole_number(decoder, value, static_cast<Rounding>(*to_whole));
  }
  if (is_integer(to)) return float_to_integer(decoder, value, to, from);
  if (to == Type::tf32) return float_to_tf32(decoder, value);

  if (is_integer(from)) {
    value = integer_to_float(decoder, value, to, from);
  } else if (to == Type::f64) {
    value = as_double(decoder, value);
  } else if (from == Type::f64) {
    value = number_to_float<double>(decoder, value, to);
  }
  if (to == Type::f32 && flushes) value = flushed(decoder, value);
  if (decoder.take("sat")) {
    value = to == Type::f64 ? scalar_value_of(decoder, [](double a) { return saturate(a); }, {value})
                            : saturated(decoder, value);
  } else if (to == Type::f32 && (from == Type::f32 || from == Type::f64)) {
    value = value_of(decoder, [](float a) { return canonical(a); }, {value});
  }
  if (is_half(to)) return float_to_half(decoder, value, to, HalfOptions(decoder));
  if (is_half(from)) std::ignore = take_rounding(decoder);  // Widening is exact.
  return value;
}

Operand floats_to_fp8(Decoder& decoder, Type to, Operand high, Operand low) {
  if (!decoder.take("rn") || !decoder.take("satfinite")) decoder.refuse(to);
  const auto pack = [](float a, float b, bool is_e4m3, bool rectifies) {
    const float largest = is_e4m3 ? 448 : 57344;
    const auto encode = [&](float x) {
      return (is_e4m3 ? float8_e4m3 : float8_e5m2).encode(rectifies && x <= 0 ? 0 : std::clamp(x, -largest, largest));
    };
    return encode(a) << 8 | encode(b);
  };
  return scalar_value_of(decoder, pack,
                         {high, low, decoder.flag(to == Type::e4m3x2), decoder.flag(decoder.take("relu"))});
}

Operand pair_conversion(Decoder& decoder, Type to, Type from) {
  decoder.cost = costs::special;
  const Operand first = decoder.source(1, from);
  if (is_fp8(to) && from == Type::f32) return floats_to_fp8(decoder, to, first, decoder.source(2, from));
  if (is_fp8(to) && from == Type::f16x2) {
    return floats_to_fp8(decoder, to, half_as_float(decoder, upper_half(decoder, first), from),
                         half_as_float(decoder, first, from));
  }
  if (to == Type::f16x2 && is_fp8(from) && decoder.take("rn")) {
    const auto unpack = [](uint32_t a, bool is_e4m3) {
      const SmallFloat& format = is_e4m3 ? float8_e4m3 : float8_e5m2;
      return float16.encode(format.decode(a >> 8 & 0xff)) << 16 | float16.encode(format.decode(a & 0xff));
    };
    const Operand pair = scalar_value_of(decoder, unpack, {first, decoder.flag(from == Type::e4m3x2)});
    return decoder.take("relu") ? rectified_halves(decoder, pair, to) : pair;
  }
  if (!is_half(to) || bytes_of(to) != 4 || from != Type::f32) decoder.refuse(to);
  const HalfOptions options(decoder);
  return packed_halves(decoder, float_to_half(decoder, decoder.source(2, from), to, options),
                       float_to_half(decoder, first, to, options));
}

void convert_and_pack(Decoder& decoder) {
  const std::size_t type = decoder.require_one_of({"u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16"});
  for (const std::string_view modifier : {"sat", "s32"}) std::ignore = decoder.require_one_of({modifier});
  const uint64_t width = 2U << type / 2;
  const bool has_sign = type % 2 == 1;
  const uint64_t highest = (1U << (has_sign ? width - 1 : width)) - 1;
  const auto part = [&](std::size_t i) {
    return clamped(decoder, decoder.source(i, Type::s32), true, has_sign ? ~highest : 0, highest);
  };
  const auto pack = [](uint64_t a, uint64_t b, uint32_t rest, uint32_t bits) {
    const uint64_t mask = (uint64_t{1} << bits) - 1;
    return static_cast<uint32_t>((uint64_t{rest} << bits | (a & mask)) << bits | (b & mask));
  };
  decoder.cost = costs::integer;
  emit_scalar(decoder, pack, decoder.destination(0, Type::b32),
              {part(1), part(2), decoder.take("b32") ? decoder.source(3, Type::b32) : decoder.literal(0),
               decoder.literal(width)});
}

void convert(Decoder& decoder) {
  if (decoder.take("pack")) return convert_and_pack(decoder);
  const Type to = decoder.take_type();
  const Type from = decoder.take_type();
  const bool is_scalar = (is_integer(from) || is_scalar_float(from)) &&
                         (is_integer(to) || is_scalar_float(to) || (to == Type::tf32 && from == Type::f32));
  const Operand result = is_scalar ? scalar_conversion(decoder, to, from) : pair_conversion(decoder, to, from);
  decoder.assign_extended(decoder.argument(0), result, to);
}

constexpr auto opcodes = std::to_array<Opcode>({{"cvt", convert, Nature::conversion}});

}  // namespace

Operand narrowed(Decoder& decoder, Operand wide) {
  return value_of(decoder, [](uint64_t a) { return static_cast<uint32_t>(a); }, {wide});
}

Operand widened(Decoder& decoder, Operand word, bool is_signed) {
  return is_signed ? value_of(decoder, [](int32_t a) { return int64_t{a}; }, {word})
                   : value_of(decoder, [](uint32_t a) { return uint64_t{a}; }, {word});
}

Operand extended(Decoder& decoder, Operand word, Type type) {
  if (bytes_of(type) >= 4) return word;
  const uint32_t mask = bytes_of(type) == 1 ? 0xff : 0xffff;
  return value_of(decoder, [](uint32_t a, uint32_t kept, uint32_t sign) { return ((a & kept) ^ sign) - sign; },
                  {word, decoder.literal(mask), decoder.literal(is_signed(type) ? mask / 2 + 1 : 0)});
}

Family conversion_opcodes() { return opcodes; }

}  // namespace warpsmith::emulator
