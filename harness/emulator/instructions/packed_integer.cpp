#include <algorithm>
#include <cstdlib>

#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/instructions/lanewise.hpp"

// Integers of 8 and 16 bits, several to a word: dot products and the SIMD video instructions.
namespace warpsmith::emulator {
namespace {

using std::int32_t;
using std::uint32_t;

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

enum class Operation : std::uint8_t { eq, ne, lt, le, gt, ge, add, subtract, average, difference, least, greatest };

/// Travels to the handler as a literal.
struct Form {
  Operation operation = Operation::add;
  std::uint8_t bits = 16;
  bool a_is_signed : 1 = false;
  bool b_is_signed : 1 = false;
  bool result_is_signed : 1 = false;
  bool saturates : 1 = false;
  bool rectifies : 1 = false;
  std::uint8_t unused : 3 = 0;
  bool accumulates = false;
};

int32_t apply(Operation operation, int32_t a, int32_t b) {
  const std::array<int32_t, 12> results{
      a == b,          a != b,         a<b, a <= b, a> b, a >= b, a + b, a - b, (a + b + (a + b >= 0 ? 1 : 0)) >> 1,
      std::abs(a - b), std::min(a, b), std::max(a, b)};
  return results[static_cast<std::size_t>(operation)];
}

void emit_elementwise(Decoder& decoder, Form settings, Operand accumulator) {
  const auto compute = [](uint32_t a, uint32_t b, uint32_t c, uint32_t packed_form) {
    const auto form = std::bit_cast<Form>(packed_form);
    const int32_t ones = (1 << form.bits) - 1;
    const int32_t lowest = form.result_is_signed ? -(ones / 2) - 1 : 0;
    uint32_t result = form.accumulates ? c : 0;
    for (uint32_t i = 0; i < 32U / form.bits; ++i) {
      int32_t value =
          apply(form.operation, element(a, i, form.bits, form.a_is_signed), element(b, i, form.bits, form.b_is_signed));
      if (form.saturates) value = std::clamp(value, lowest, lowest + ones);
      if (form.rectifies) value = std::max(value, 0);
      result +=
          form.accumulates ? static_cast<uint32_t>(value) : static_cast<uint32_t>(value & ones) << (i * form.bits);
    }
    return result;
  };
  decoder.cost = costs::integer;
  emit_scalar(decoder, compute, decoder.destination(0, Type::b32),
              {decoder.source(1, Type::b32), decoder.source(2, Type::b32), accumulator,
               decoder.literal(std::bit_cast<uint32_t>(settings))});
}

/// `Operation::eq` stands for all comparisons.
template <Operation operation>
void video(Decoder& decoder) {
  Form form{operation, static_cast<std::uint8_t>(decoder.opcode().ends_with('4') ? 8 : 16)};
  if (operation == Operation::eq) {
    form.operation = static_cast<Operation>(decoder.require_one_of({"eq", "ne", "lt", "le", "gt", "ge"}));
  } else {
    form.result_is_signed = take_signedness(decoder);
    form.saturates = decoder.take("sat");
  }
  form.a_is_signed = take_signedness(decoder);
  form.b_is_signed = take_signedness(decoder);
  form.accumulates = decoder.take("add");
  emit_elementwise(decoder, form, decoder.source(3, Type::b32));
}

constexpr auto opcodes = std::to_array<Opcode>({
    {"dp4a", dot_product<4>},
    {"dp2a", dot_product<2>},
    {"vadd2", video<Operation::add>},
    {"vadd4", video<Operation::add>},
    {"vsub2", video<Operation::subtract>},
    {"vsub4", video<Operation::subtract>},
    {"vavrg2", video<Operation::average>},
    {"vavrg4", video<Operation::average>},
    {"vabsdiff2", video<Operation::difference>},
    {"vabsdiff4", video<Operation::difference>},
    {"vmin2", video<Operation::least>},
    {"vmin4", video<Operation::least>},
    {"vmax2", video<Operation::greatest>},
    {"vmax4", video<Operation::greatest>},
    {"vset2", video<Operation::eq>},
    {"vset4", video<Operation::eq>},
});

}  // namespace

void decode_packed_integer(Decoder& decoder, Type type) {
  Form form;
  if (decoder.opcode() == "min" || decoder.opcode() == "max") {
    form.operation = decoder.opcode() == "min" ? Operation::least : Operation::greatest;
    form.rectifies = decoder.take("relu");
  } else if (decoder.opcode() != "add") {
    decoder.refuse(type);
  }
  form.a_is_signed = form.b_is_signed = type == Type::s16x2;
  emit_elementwise(decoder, form, decoder.literal(0));
}

Family packed_integer_opcodes() { return opcodes; }

}  // namespace warpsmith::emulator
