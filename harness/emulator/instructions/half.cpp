#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/instructions/float_maths.hpp"
#include "harness/emulator/instructions/lanewise.hpp"

// Arithmetic in f16 and bf16. Both halves of a word are always computed: for an unpacked type the upper one means
// nothing. fp32 has more than twice their bits, so a sum or product that is rounded twice is still exact.
namespace warpsmith::emulator {
namespace {

using std::uint32_t;

template <class Format, class F, class... Words>
struct BothHalves {
  uint32_t operator()(Words... words) const {
    return Format::encode(F{}(Format::decode(words)...)) | Format::encode(F{}(Format::decode(words >> 16)...)) << 16;
  }
};

/// a * b + c, rounded to odd. The product is exact in fp64, and the sum's error decides a tie.
float fused(float a, float b, float c) {
  const double product = double{a} * b;
  const double sum = product + c;
  const double part = sum - product;
  const double error = (product - (sum - part)) + (c - part);
  const double nudge = std::abs(sum) * 0x1p-50;
  return round_to_odd(error > 0 ? sum + nudge : error < 0 ? sum - nudge : sum);
}

template <class F, class... Sources>
Operand halves_of(Decoder& decoder, Type type, F /*function*/, Sources... sources) {
  return with_format(type, [&]<class Format>(Format) {
    return value_of(decoder, BothHalves<Format, F, decltype(static_cast<void>(sources), uint32_t{})...>{},
                    {sources...});
  });
}

template <class F>
Operand scalar_halves_of(Decoder& decoder, Type type, F /*function*/, Operand source) {
  return with_format(type, [&]<class Format>(Format) {
    return scalar_value_of(decoder, BothHalves<Format, F, uint32_t>{}, {source});
  });
}

template <bool is_least>
Operand extreme(Decoder& decoder, Type type, Operand a, Operand b) {
  const bool keeps_nan = decoder.take("NaN");
  const bool mixes_signs = decoder.take("xorsign") && decoder.take("abs");
  if (!keeps_nan && !mixes_signs)
    return halves_of(
        decoder, type, [](float x, float y) { return extreme_of<is_least>(x, y); }, a, b);
  return with_format(type, [&]<class Format>(Format) {
    const auto pick = [](uint32_t x, uint32_t y, bool nan, bool signs) {
      const auto half = [&](int shift) {
        return Format::encode(
                   varied_extreme_of<is_least>(Format::decode(x >> shift), Format::decode(y >> shift), nan, signs))
               << shift;
      };
      return half(0) | half(16);
    };
    return scalar_value_of(decoder, pick, {a, b, decoder.flag(keeps_nan), decoder.flag(mixes_signs)});
  });
}

Operand result_of(Decoder& decoder, Type type, bool flushes) {
  const auto source = [&](std::size_t i) {
    return flushes ? flushed_halves(decoder, decoder.source(i, type), type) : decoder.source(i, type);
  };
  const std::string_view name = decoder.opcode();
  const Operand a = source(1);
  if (name == "neg") return value_of(decoder, [](uint32_t x) { return x ^ 0x80008000; }, {a});
  if (name == "abs") return value_of(decoder, [](uint32_t x) { return x & 0x7fff7fff; }, {a});
  if (name == "min") return extreme<true>(decoder, type, a, source(2));
  if (name == "max") return extreme<false>(decoder, type, a, source(2));

  const auto count = static_cast<std::uint8_t>(bytes_of(type) / 2);
  if ((name == "ex2" || name == "tanh") && decoder.take("approx")) {
    decoder.cost = {.special = count, .flops = count, .latency = costs::special.latency};
    return name == "ex2" ? scalar_halves_of(
                               decoder, type, [](float x) { return power_of_two(x); }, a)
                         : scalar_halves_of(
                               decoder, type, [](float x) { return std::tanh(x); }, a);
  }
  decoder.take("rn");
  decoder.cost.flops = name == "fma" ? 2 * count : count;
  decoder.cost.adds_floats = name != "mul";
  const Operand b = source(2);
  if (name == "add")
    return halves_of(
        decoder, type, [](float x, float y) { return x + y; }, a, b);
  if (name == "sub")
    return halves_of(
        decoder, type, [](float x, float y) { return x - y; }, a, b);
  if (name == "mul")
    return halves_of(
        decoder, type, [](float x, float y) { return x * y; }, a, b);
  if (name != "fma") decoder.refuse(type);
  return halves_of(
      decoder, type, [](float x, float y, float z) { return fused(x, y, z); }, a, b, source(3));
}

}  // namespace

void decode_half(Decoder& decoder, Type type) {
  decoder.cost = costs::fp16;
  const Operand to = decoder.destination(0, type);
  const bool flushes = decoder.take("ftz");
  Operand result = result_of(decoder, type, flushes);
  if (flushes) result = flushed_halves(decoder, result, type);
  if (decoder.take("sat"))
    result = scalar_halves_of(
        decoder, type, [](float x) { return saturate(x); }, result);
  if (decoder.take("relu")) result = rectified_halves(decoder, result, type);
  decoder.assign(to, result);
}

Operand flushed_halves(Decoder& decoder, Operand word, Type type) {
  const auto flush_both = [](uint32_t x, uint32_t exponent) {
    return x & ~((x & exponent) == 0 ? 0x7fffU : 0) & ~((x >> 16 & exponent) == 0 ? 0x7fff0000U : 0);
  };
  return value_of(decoder, flush_both,
                  {word, decoder.literal(with_format(type, []<class Format>(Format) { return Format::infinity; }))});
}

Operand rectified_halves(Decoder& decoder, Operand word, Type type) {
  return scalar_halves_of(
      decoder, type, [](float x) { return x <= 0 ? 0 : x; }, word);
}

Operand half_as_float(Decoder& decoder, Operand word, Type type) {
  if (type == Type::bf16 || type == Type::bf16x2)
    return value_of(decoder, [](uint32_t x) { return BFloat16::decode(x); }, {word});
  return value_of(decoder, [](uint32_t x) { return canonical(Float16::decode(x)); }, {word});
}

}  // namespace warpsmith::emulator
