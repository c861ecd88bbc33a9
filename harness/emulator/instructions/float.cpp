#include <algorithm>
#include <cfenv>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/instructions/float_maths.hpp"
#include "harness/emulator/instructions/lanewise.hpp"

namespace warpsmith::emulator {
namespace {

/// The wrapped handler is called through a pointer, so no compiler can move its arithmetic out of the mode.
template <int mode>
void run_rounded(Warp& warp, const Instruction& instruction, Mask lanes) {
#ifdef __x86_64__
  // Every expf comes here, and fesetround would also set the x87 unit.
  const unsigned saved = _mm_getcsr();
  _mm_setcsr(saved | static_cast<unsigned>(mode) << 3);
  instruction.inner(warp, instruction, lanes);
  _mm_setcsr(saved);
#else
  std::fesetround(mode);
  instruction.inner(warp, instruction, lanes);
  std::fesetround(FE_TONEAREST);
#endif
}

template <class F, bool flushes, class... Floats>
struct Single {
  float operator()(Floats... values) const {
    if constexpr (flushes) {
      return canonical(flush(F{}(flush(values)...)));
    } else {
      return canonical(F{}(values...));
    }
  }
};

template <class F, class... Doubles>
struct Double {
  double operator()(Doubles... values) const { return F{}(values...); }
};

template <std::size_t, class T>
using Repeat = T;

/// Emits a function that is generic over float and double.
template <std::size_t arity, class F>
void emit_either(Decoder& decoder, Type type, F /*function*/) {
  [&]<std::size_t... i>(std::index_sequence<i...>) {
    if (type == Type::f64) return emit_vector(decoder, Double<F, Repeat<i, double>...>{});
    if (decoder.take("ftz")) return emit_vector(decoder, Single<F, true, Repeat<i, float>...>{});
    emit_vector(decoder, Single<F, false, Repeat<i, float>...>{});
  }
  (std::make_index_sequence<arity>{});
}

template <std::size_t arity, class F>
void emit_rounded(Decoder& decoder, Type type, F function) {
  emit_either<arity>(decoder, type, function);
  round_last(decoder, take_rounding(decoder));
}

Cost basic_cost(Type type) { return type == Type::f64 ? costs::fp64 : costs::fp32; }

void note_fusion(Decoder& decoder) {
  const std::vector<std::string_view>& modifiers = decoder.statement().modifiers;
  Instruction& instruction = decoder.last_emitted();
  instruction.flushes = has(decoder.statement(), "ftz");
  const bool is_bare = modifiers.size() == (instruction.flushes ? 2U : 1U);
  if (!is_bare) return;
  const std::string_view opcode = decoder.opcode();
  instruction.fusion = opcode == "mul" ? Fusion::product : opcode == "add" ? Fusion::sum : Fusion::difference;
}

template <std::size_t arity, class F>
void emit_arithmetic(Decoder& decoder, Type type, F function) {
  decoder.cost = basic_cost(type);
  decoder.cost.flops = arity - 1;
  decoder.cost.adds_floats = decoder.opcode() != "mul";
  emit_rounded<arity>(decoder, type, function);
  if (arity == 2) note_fusion(decoder);
  if (type == Type::f32 && decoder.take("sat")) {
    const Operand result = decoder.destination(0, type);
    decoder.assign(result, saturated(decoder, result));
  }
}

void add(Decoder& decoder, Type type) {
  emit_arithmetic<2>(decoder, type, [](auto a, auto b) { return a + b; });
}
void subtract(Decoder& decoder, Type type) {
  emit_arithmetic<2>(decoder, type, [](auto a, auto b) { return a - b; });
}
void multiply(Decoder& decoder, Type type) {
  emit_arithmetic<2>(decoder, type, [](auto a, auto b) { return a * b; });
}

void multiply_add(Decoder& decoder, Type type) {
  emit_arithmetic<3>(decoder, type, [](auto a, auto b, auto c) { return std::fma(a, b, c); });
}

/// An estimate by the special unit, refined by so many fused steps.
Cost refined_cost(Type type, int steps) {
  Cost cost{.special = 1,
            .flops = 1,
            .latency = static_cast<std::uint8_t>(costs::special.latency + steps * basic_cost(type).latency)};
  (type == Type::f64 ? cost.fp64 : cost.fp32) = static_cast<std::uint8_t>(steps);
  return cost;
}

void divide(Decoder& decoder, Type type) {
  if (type == Type::f32 && decoder.take("approx")) {
    decoder.cost = refined_cost(type, 1);
    // The reciprocal of a divisor above 2^126 is lost.
    const auto approximate = [](float a, float b) {
      return std::abs(b) > 0x1p126F ? a * (b > 0 ? 0.0F : -0.0F) : a / b;
    };
    using F = decltype(approximate);
    return decoder.take("ftz") ? emit_vector(decoder, Single<F, true, float, float>{})
                               : emit_vector(decoder, Single<F, false, float, float>{});
  }
  decoder.cost = refined_cost(type, decoder.take("full") ? 3 : type == Type::f64 ? 8 : 6);
  emit_rounded<2>(decoder, type, [](auto a, auto b) { return a / b; });
}

/// The `.approx.ftz.f64` forms read and write only the upper word.
double upper_word(double value) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const bool is_subnormal = (bits >> 52 & 0x7ff) == 0;
  return std::bit_cast<double>(std::isnan(value) ? 0x7fffffff00000000
                               : is_subnormal    ? bits >> 63 << 63
                                                 : bits >> 32 << 32);
}

template <class F>
void emit_root_or_reciprocal(Decoder& decoder, Type type, F function) {
  const bool is_approximate = decoder.take("approx");
  if (type == Type::f64 && is_approximate && decoder.take("ftz")) {
    decoder.cost = refined_cost(type, 0);
    return emit_vector(decoder, [](double a) { return upper_word(F{}(upper_word(a))); });
  }
  decoder.cost = refined_cost(type, type == Type::f64 ? 7 : is_approximate ? 0 : 4);
  emit_rounded<1>(decoder, type, function);
}

void reciprocal(Decoder& decoder, Type type) {
  emit_root_or_reciprocal(decoder, type, [](auto a) { return 1 / a; });
}
void root(Decoder& decoder, Type type) {
  emit_root_or_reciprocal(decoder, type, [](auto a) { return std::sqrt(a); });
}

void reciprocal_root(Decoder& decoder, Type type) {
  emit_root_or_reciprocal(decoder, type, [](auto a) { return 1 / std::sqrt(a); });
}

void take_approximation(Decoder& decoder, Type type) {
  if (type != Type::f32 || !decoder.take("approx")) decoder.refuse(type);
  decoder.cost = refined_cost(type, 0);
}

void exponential(Decoder& decoder, Type type) {
  take_approximation(decoder, type);
  using F = decltype([](float a) { return power_of_two(a); });
  decoder.take("ftz") ? emit_vector(decoder, Single<F, true, float>{})
                      : emit_vector(decoder, Single<F, false, float>{});
}

template <class F>
void emit_transcendental(Decoder& decoder, Type type, F /*function*/) {
  take_approximation(decoder, type);
  decoder.take("ftz") ? emit_scalar(decoder, Single<F, true, float>{})
                      : emit_scalar(decoder, Single<F, false, float>{});
}

void logarithm(Decoder& decoder, Type type) {
  emit_transcendental(decoder, type, [](float a) { return std::log2(a); });
}
void sine(Decoder& decoder, Type type) {
  emit_transcendental(decoder, type, [](float a) { return std::sin(a); });
}
void cosine(Decoder& decoder, Type type) {
  emit_transcendental(decoder, type, [](float a) { return std::cos(a); });
}
void hyperbolic_tangent(Decoder& decoder, Type type) {
  emit_transcendental(decoder, type, [](float a) { return std::tanh(a); });
}

// ptxas makes the next two a modifier of the instruction that reads them.
void negate(Decoder& decoder, Type type) {
  decoder.cost = costs::folded;
  emit_either<1>(decoder, type, [](auto a) { return -a; });
}

void absolute(Decoder& decoder, Type type) {
  decoder.cost = costs::folded;
  emit_either<1>(decoder, type, [](auto a) { return std::abs(a); });
}

template <bool is_least>
void extreme(Decoder& decoder, Type type) {
  decoder.cost = basic_cost(type);
  const bool keeps_nan = type == Type::f32 && decoder.take("NaN");
  const bool mixes_signs = type == Type::f32 && decoder.take("xorsign") && decoder.take("abs");
  if (!keeps_nan && !mixes_signs) {
    return emit_either<2>(decoder, type, [](auto a, auto b) { return extreme_of<is_least>(a, b); });
  }
  const bool flushes = decoder.take("ftz");
  const auto source = [&](std::size_t i) {
    return flushes ? flushed(decoder, decoder.source(i, type)) : decoder.source(i, type);
  };
  emit_scalar(
      decoder,
      [](float a, float b, bool nan, bool signs) { return canonical(varied_extreme_of<is_least>(a, b, nan, signs)); },
      decoder.destination(0, type), {source(1), source(2), decoder.flag(keeps_nan), decoder.flag(mixes_signs)});
}

void copy_sign(Decoder& decoder, Type type) {
  decoder.cost = costs::integer;
  if (type == Type::f64)
    return emit_vector(decoder, [](double sign, double value) { return std::copysign(value, sign); });
  emit_vector(decoder, [](float sign, float value) { return std::copysign(value, sign); });
}

struct FloatOpcode {
  std::string_view name;
  void (*decode)(Decoder&, Type);
  Nature nature = Nature::arithmetic;
};

constexpr auto float_rows = std::to_array<FloatOpcode>({
    {"add", add},
    {"sub", subtract},
    {"mul", multiply},
    {"fma", multiply_add},
    {"mad", multiply_add},
    {"div", divide},
    {"rcp", reciprocal},
    {"sqrt", root},
    {"rsqrt", reciprocal_root},
    {"ex2", exponential},
    {"lg2", logarithm},
    {"sin", sine},
    {"cos", cosine},
    {"tanh", hyperbolic_tangent},
    {"neg", negate},
    {"abs", absolute},
    {"min", extreme<true>},
    {"max", extreme<false>},
    {"copysign", copy_sign, Nature::plain},
});

void by_type(Decoder& decoder) {
  const Type type = decoder.take_type();
  if (is_half(type)) return decode_half(decoder, type);
  if (type != Type::f32 && type != Type::f64) decoder.refuse(type);
  decode_float(decoder, type);
}

constexpr auto opcodes = [] {
  std::array<Opcode, float_rows.size()> rows{};
  std::ranges::transform(float_rows, rows.begin(), [](const FloatOpcode& row) {
    return Opcode{row.name, by_type, row.nature};
  });
  return rows;
}();

}  // namespace

void decode_float(Decoder& decoder, Type type) {
  const auto* row = std::ranges::find(float_rows, decoder.opcode(), &FloatOpcode::name);
  if (row == float_rows.end()) decoder.refuse(type);
  row->decode(decoder, type);
}

Rounding take_rounding(Decoder& decoder) {
  return static_cast<Rounding>(decoder.take_one_of({"rn", "rz", "rm", "rp"}).value_or(0));
}

void round_last(Decoder& decoder, Rounding rounding) {
  if (rounding == Rounding::nearest) return;
  Instruction& instruction = decoder.last_emitted();
  instruction.inner = instruction.run;
  instruction.run = rounding == Rounding::zero   ? run_rounded<FE_TOWARDZERO>
                    : rounding == Rounding::down ? run_rounded<FE_DOWNWARD>
                                                 : run_rounded<FE_UPWARD>;
}

Operand flushed(Decoder& decoder, Operand f32) {
  return value_of(decoder, [](float a) { return flush(a); }, {f32});
}

Operand saturated(Decoder& decoder, Operand f32) {
  return value_of(decoder, [](float a) { return saturate(a); }, {f32});
}

Family float_opcodes() { return opcodes; }

}  // namespace warpsmith::emulator
