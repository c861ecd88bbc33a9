#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/instructions/float_maths.hpp"
#include "harness/emulator/instructions/lanewise.hpp"

namespace warpsmith::emulator {
namespace {

enum class Test : std::uint8_t { equal, less, at_most, differs, unordered };

/// Every comparison is one of five tests, perhaps of swapped operands, perhaps turned over.
struct Comparison {
  Test test;
  bool swaps = false;
  bool inverts = false;
};

Comparison take_comparison(Decoder& decoder, Type type) {
  using enum Test;
  if (type == Type::f32 || type == Type::f64 || is_half(type)) {
    constexpr auto rows = std::to_array<Comparison>({{equal},
                                                     {differs},
                                                     {less},
                                                     {at_most},
                                                     {less, true},
                                                     {at_most, true},
                                                     {differs, false, true},
                                                     {equal, false, true},
                                                     {at_most, true, true},
                                                     {less, true, true},
                                                     {at_most, false, true},
                                                     {less, false, true},
                                                     {unordered, false, true},
                                                     {unordered}});
    return rows.at(decoder.require_one_of(
        {"eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan"}));
  }
  constexpr auto rows = std::to_array<Comparison>(
      {{equal}, {equal, false, true}, {less}, {less, true, true}, {less, true}, {less, false, true}});
  const std::size_t index = decoder.require_one_of({"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"});
  return rows.at(index < rows.size() ? index : index - 4);
}

template <class T>
Operand test_of(Decoder& decoder, Test test, Operands pair) {
  if constexpr (std::is_floating_point_v<T>) {
    if (test == Test::at_most)
      return value_of(
          decoder, [](T a, T b) { return a <= b; }, pair);
    if (test == Test::differs)
      return value_of(
          decoder, [](T a, T b) { return std::islessgreater(a, b); }, pair);
    if (test == Test::unordered)
      return value_of(
          decoder, [](T a, T b) { return std::isunordered(a, b); }, pair);
  }
  if (test == Test::less)
    return value_of(
        decoder, [](T a, T b) { return a < b; }, pair);
  return value_of(
      decoder, [](T a, T b) { return a == b; }, pair);
}

/// The parts of `setp` and `set` that do not depend on where the result goes.
class Comparer {
 public:
  Comparer(Decoder& decoder, Type type)
      : decoder_(decoder),
        type_(type),
        comparison_(take_comparison(decoder, type)),
        flushes_(decoder.take("ftz")),
        logic_(decoder.take_one_of({"and", "or", "xor"})) {
    decoder.cost = type == Type::f64 ? costs::fp64 : is_half(type) ? costs::fp16 : costs::integer_of(type);
  }

  [[nodiscard]] bool is_packed() const { return type_ == Type::f16x2 || type_ == Type::bf16x2; }

  /// The second result is the upper halves' comparison, or else the opposite of the first.
  [[nodiscard]] Operand result(bool is_second) {
    Operand a = source(1, is_second);
    Operand b = source(2, is_second);
    if (comparison_.swaps) std::swap(a, b);
    Operand holds;
    if (type_ == Type::f64) {
      holds = test_of<double>(decoder_, comparison_.test, {a, b});
    } else if (type_ == Type::f32 || is_half(type_)) {
      holds = test_of<float>(decoder_, comparison_.test, {a, b});
    } else {
      with_integer(decoder_, type_, [&]<class T>(T) { holds = test_of<T>(decoder_, comparison_.test, {a, b}); });
    }
    if (comparison_.inverts != (is_second && !is_packed())) decoder_.last_emitted().immediate = all_lanes;
    if (!logic_) return holds;
    const Operand other = decoder_.source(3, Type::pred);
    const Operand combined = decoder_.temporary(Width::predicate);
    emit_logic(decoder_, static_cast<Logic>(*logic_), combined, holds, other);
    return combined;
  }

 private:
  Operand source(std::size_t index, bool is_second) {
    Operand value = decoder_.source(index, type_);
    if (!is_half(type_)) return flushes_ && type_ == Type::f32 ? flushed(decoder_, value) : value;
    if (flushes_) value = flushed_halves(decoder_, value, type_);
    return half_as_float(decoder_, is_second && is_packed() ? upper_half(decoder_, value) : value, type_);
  }

  Decoder& decoder_;
  Type type_;
  Comparison comparison_;
  bool flushes_;
  std::optional<std::size_t> logic_;
};

void set_predicate(Decoder& decoder) {
  Comparer comparer(decoder, decoder.take_type());
  const auto [first, second] = decoder.sides(0);
  const Operand to = decoder.destination(*first, Type::pred);
  const Operand other = second != nullptr ? comparer.result(true) : Operand{};
  decoder.assign(to, comparer.result(false));
  if (second != nullptr) decoder.copy(decoder.destination(*second, Type::pred), other);
}

Operand selected(Decoder& decoder, Operand a, Operand b, Operand condition) {
  if (a.width == Width::wide) {
    return value_of(decoder, [](std::uint64_t x, std::uint64_t y, bool first) { return first ? x : y; },
                    {a, b, condition});
  }
  return value_of(decoder, [](std::uint32_t x, std::uint32_t y, bool first) { return first ? x : y; },
                  {a, b, condition});
}

void set_value(Decoder& decoder) {
  const Type type = decoder.take_type();
  Comparer comparer(decoder, decoder.take_type());
  const std::uint32_t truth = type == Type::f32 ? bits_of(1.0F)
                              : is_half(type)
                                  ? with_format(type, []<class Format>(Format) { return Format::encode(1); })
                                  : ~0U;
  const auto value = [&](bool is_second) {
    return selected(decoder, decoder.literal(truth), decoder.literal(0), comparer.result(is_second));
  };
  const Operand to = decoder.destination(0, type);
  const Operand low = value(false);
  decoder.assign(to, comparer.is_packed() ? packed_halves(decoder, low, value(true)) : low);
}

void select(Decoder& decoder) {
  const Type type = decoder.take_type();
  decoder.cost = costs::integer_of(type);
  const Operand to = decoder.destination(0, type);
  decoder.assign(to,
                 selected(decoder, decoder.source(1, type), decoder.source(2, type), decoder.source(3, Type::pred)));
}

void select_by_sign(Decoder& decoder) {
  const Type type = decoder.take_type();
  const Type key_type = decoder.require_one_of({"s32", "f32"}) == 0 ? Type::s32 : Type::f32;
  decoder.cost = costs::wide_integer;
  const Operand key = decoder.take("ftz") ? flushed(decoder, decoder.source(3, key_type)) : decoder.source(3, key_type);
  const Operand is_first = key_type == Type::f32
                               ? test_of<float>(decoder, Test::at_most, {decoder.literal(0), key})
                               : test_of<std::int32_t>(decoder, Test::less, {decoder.literal(~0U), key});
  const Operand to = decoder.destination(0, type);
  decoder.assign(to, selected(decoder, decoder.source(1, type), decoder.source(2, type), is_first));
}

void test_property(Decoder& decoder) {
  // Each property is a range of magnitudes. PTX counts zero as normal.
  const std::size_t property =
      decoder.require_one_of({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  const Type type = decoder.require_one_of({"f32", "f64"}) == 0 ? Type::f32 : Type::f64;
  decoder.cost = costs::integer_of(type);
  with_bits(decoder, type, [&]<class T>(T) {
    constexpr T smallest = T{1} << (sizeof(T) == 4 ? 23 : 52);
    constexpr T infinity = (~T{0} >> 1) & ~(smallest - 1);
    constexpr std::array<std::array<T, 2>, 6> ranges{{{0, infinity - 1},
                                                      {infinity, infinity},
                                                      {0, infinity},
                                                      {infinity + 1, ~T{0}},
                                                      {smallest, infinity - 1},
                                                      {1, smallest - 1}}};
    const auto is_within = [](T bits, T low, T high, T zero_as) {
      const T magnitude = bits << 1 == 0 ? zero_as : bits << 1 >> 1;
      return magnitude >= low && magnitude <= high;
    };
    const auto literal = [&](T bits) { return decoder.literal(bits, width_for<T>); };
    emit_vector(
        decoder, is_within, decoder.destination(0, Type::pred),
        {decoder.source(1, type), literal(ranges.at(property)[0]), literal(ranges.at(property)[1]), literal(smallest)});
  });
}

constexpr auto opcodes = std::to_array<Opcode>({
    {"setp", set_predicate},
    {"set", set_value},
    {"selp", select},
    {"slct", select_by_sign},
    {"testp", test_property},
});

}  // namespace

Family comparison_opcodes() { return opcodes; }

}  // namespace warpsmith::emulator
