#include <fmt/core.h>

#include <algorithm>

#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/instructions/lanewise.hpp"

// The video instructions. The scalar ones take a byte, a half or all of each operand; the SIMD ones work on 2 or 4
// elements at once. Both compute without overflow, then may saturate, and combine or merge the result with `c`.
namespace warpsmith::emulator {
namespace {

using std::uint32_t;
using Exact = __int128_t;

enum class Operation : std::uint8_t {
  // clang-format off
  eq, ne, lt, le, gt, ge, add, subtract, average, difference, least, greatest, shift_left, shift_right, multiply, none,
  // clang-format on
};

/// Some neighbouring bits of a word.
struct Field {
  std::uint8_t first = 0;
  std::uint8_t bits = 32;

  [[nodiscard]] Exact of(std::uint64_t word, bool is_signed) const {
    const Exact sign = is_signed ? Exact{1} << (bits - 1) : 0;
    return ((word >> first & ones()) ^ sign) - sign;
  }
  [[nodiscard]] uint32_t merged(uint32_t word, Exact value) const {
    return (word & ~(ones() << first)) | (static_cast<uint32_t>(value) & ones()) << first;
  }
  [[nodiscard]] Exact clamped(Exact value, bool is_signed) const {
    const Exact lowest = is_signed ? -(Exact{1} << (bits - 1)) : 0;
    return std::clamp(value, lowest, lowest + ones());
  }
  [[nodiscard]] uint32_t ones() const { return ~0U >> (32 - bits); }
};

/// Travels to the handler as a literal.
struct Form {
  Operation operation = Operation::add;
  Operation combination = Operation::none;  ///< Of the result with c.
  bool a_is_signed = false;
  bool b_is_signed = false;
  bool result_is_signed = false;
  bool saturates = false;
  bool rectifies = false;
  std::uint8_t detail = 0;  ///< 1 if a shift wraps; for vmad, its shift, plus 16 if it adds one.
};

Exact apply(const Form& form, Operation operation, Exact a, Exact b) {
  const auto shift = static_cast<int>(form.detail == 1 ? b & 31 : std::clamp<Exact>(b, 0, 32));
  switch (operation) {
    case Operation::add:
      return a + b;
    case Operation::subtract:
      return a - b;
    case Operation::average:
      return (a + b + (a + b >= 0 ? 1 : 0)) >> 1;
    case Operation::difference:
      return std::max(a, b) - std::min(a, b);
    case Operation::least:
      return std::min(a, b);
    case Operation::greatest:
      return std::max(a, b);
    case Operation::shift_left:
      return a << shift;
    case Operation::shift_right:
      return a >> shift;
    case Operation::multiply:
      return a * b;
    default:
      return std::array{a == b, a != b, (a < b), a <= b, (a > b), a >= b}.at(static_cast<std::size_t>(operation));
  }
}

struct ScalarFields {
  Field a;
  Field b;
  Field result;
  std::uint16_t unused = 0;
};

uint32_t scalar_result(uint32_t a, uint32_t b, uint32_t c, const Form& form, const ScalarFields& fields) {
  Exact value = apply(form, form.operation, fields.a.of(a, form.a_is_signed), fields.b.of(b, form.b_is_signed));
  const Exact addend = Field{}.of(c, form.result_is_signed);
  if (form.operation == Operation::multiply) value = (value + addend + form.detail / 16) >> form.detail % 16;
  if (form.saturates) value = fields.result.clamped(value, form.result_is_signed);
  if (form.combination != Operation::none) value = apply(form, form.combination, value, addend);
  return fields.result.merged(c, value);
}

/// A digit for each element, from the lowest: which of the elements of a and b it takes.
struct Selection {
  std::uint16_t a = 0;
  std::uint16_t b = 0;
  std::uint16_t count = 0;
  std::uint16_t written = 0;  ///< A bit for each element.

  [[nodiscard]] static Selection plain(unsigned count) {
    return count == 2 ? Selection{0x10, 0x32, 2, 0b11} : Selection{0x3210, 0x7654, 4, 0b1111};
  }
};

uint32_t simd_result(uint32_t a, uint32_t b, uint32_t c, const Form& form, const Selection& selection) {
  const std::uint64_t both = std::uint64_t{b} << 32 | a;
  const auto element = [bits = 32U / selection.count](unsigned number) {
    return Field{static_cast<std::uint8_t>(number * bits), static_cast<std::uint8_t>(bits)};
  };
  for (const unsigned i : Lanes(selection.written)) {
    Exact value = apply(form, form.operation, element(selection.a >> 4 * i & 7).of(both, form.a_is_signed),
                        element(selection.b >> 4 * i & 7).of(both, form.b_is_signed));
    if (form.saturates) value = element(i).clamped(value, form.result_is_signed);
    if (form.rectifies) value = std::max<Exact>(value, 0);
    c = form.combination == Operation::add ? c + static_cast<uint32_t>(value) : element(i).merged(c, value);
  }
  return c;
}

/// Operands 0 to 2 without their selectors, such as the `.b1` of `%r3.b1`.
struct Selected {
  std::array<Operand, 3> operands;
  std::array<std::string_view, 3> selectors;

  explicit Selected(Decoder& decoder) {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      ptx::Argument argument = decoder.argument(i);
      const std::size_t dot = argument.name.rfind('.');
      const std::string_view suffix = dot == std::string_view::npos ? "" : argument.name.substr(dot + 1);
      if (suffix.size() > 1 && (suffix[0] == 'b' || suffix[0] == 'h')) {
        selectors.at(i) = suffix;
        argument.name = argument.name.substr(0, dot);
      }
      operands.at(i) = i == 0 ? decoder.destination(argument, Type::b32) : decoder.source(argument, Type::b32);
    }
  }
};

template <auto compute, class Layout>
void emit_video(Decoder& decoder, const Selected& selected, Operand c, const Form& form, const Layout& layout) {
  const auto run = [](uint32_t x, uint32_t y, uint32_t z, std::uint64_t how, std::uint64_t where) {
    return compute(x, y, z, std::bit_cast<Form>(how), std::bit_cast<Layout>(where));
  };
  decoder.cost = costs::integer;
  emit_scalar(
      decoder, run, selected.operands[0],
      {selected.operands[1], selected.operands[2], c, decoder.literal(std::bit_cast<std::uint64_t>(form), Width::wide),
       decoder.literal(std::bit_cast<std::uint64_t>(layout), Width::wide)});
}

/// The digits of a selector, each below `limit`, as those of a hexadecimal number.
std::uint16_t digits_of(Decoder& decoder, std::string_view selector, std::size_t most, unsigned limit) {
  unsigned digits = 0;
  for (const char digit : selector.substr(1)) {
    if (static_cast<unsigned>(digit - '0') >= limit || selector.size() > most + 1) {
      decoder.refuse(fmt::format("the selector `.{}` is unknown here", selector));
    }
    digits = digits << 4 | static_cast<unsigned>(digit - '0');
  }
  return static_cast<std::uint16_t>(digits);
}

/// `Operation::eq` stands for all comparisons.
Form take_form(Decoder& decoder, Operation operation) {
  const auto take_signedness = [&] { return decoder.require_one_of({"u32", "s32"}) == 1; };
  Form form{operation};
  if (operation == Operation::eq) {
    form.operation = static_cast<Operation>(decoder.require_one_of({"eq", "ne", "lt", "le", "gt", "ge"}));
  } else {
    form.result_is_signed = take_signedness();
    form.saturates = decoder.take("sat");
  }
  form.a_is_signed = take_signedness();
  form.b_is_signed = take_signedness();
  form.combination = decoder.take("add") ? Operation::add : Operation::none;
  return form;
}

void decode_scalar(Decoder& decoder, Operation operation) {
  Form form = take_form(decoder, operation);
  if (operation == Operation::multiply) {
    form.result_is_signed = form.a_is_signed || form.b_is_signed;
    form.detail = (decoder.take("shr7") ? 7 : decoder.take("shr15") ? 15 : 0) + (decoder.take("po") ? 16 : 0);
  } else if (const auto extreme = decoder.take_one_of({"min", "max"})) {
    form.combination = *extreme == 0 ? Operation::least : Operation::greatest;
  }
  if (operation == Operation::shift_left || operation == Operation::shift_right) {
    form.detail = static_cast<std::uint8_t>(decoder.require_one_of({"clamp", "wrap"}));
  }
  const Selected selected(decoder);
  const auto field = [&](std::size_t i) {
    const std::string_view selector = selected.selectors.at(i);
    if (selector.empty()) return Field{};
    const std::uint8_t bits = selector[0] == 'b' ? 8 : 16;
    return Field{static_cast<std::uint8_t>(digits_of(decoder, selector, 1, 32U / bits) * bits), bits};
  };
  const Operand c = decoder.argument_count() > 3 ? decoder.source(3, Type::b32) : decoder.literal(0);
  emit_video<scalar_result>(decoder, selected, c, form, ScalarFields{field(1), field(2), field(0)});
}

void decode_simd(Decoder& decoder, Operation operation, unsigned count) {
  const Form form = take_form(decoder, operation);
  const Selected selected(decoder);
  const auto [mask, a, b] = selected.selectors;
  Selection selection = Selection::plain(count);
  if (!a.empty()) selection.a = digits_of(decoder, a, count, 2 * count);
  if (!b.empty()) selection.b = digits_of(decoder, b, count, 2 * count);
  if (!mask.empty()) {
    const unsigned digits = digits_of(decoder, mask, count, count);
    selection.written = 0;
    for (std::size_t i = 0; i + 1 < mask.size(); ++i) selection.written |= 1U << (digits >> 4 * i & 3);
  }
  emit_video<simd_result>(decoder, selected, decoder.source(3, Type::b32), form, selection);
}

template <Operation operation>
void video(Decoder& decoder) {
  const char last = decoder.opcode().back();
  last == '2' || last == '4' ? decode_simd(decoder, operation, last - '0') : decode_scalar(decoder, operation);
}

constexpr auto opcodes = std::to_array<Opcode>({
    {"vadd", video<Operation::add>},
    {"vadd2", video<Operation::add>},
    {"vadd4", video<Operation::add>},
    {"vsub", video<Operation::subtract>},
    {"vsub2", video<Operation::subtract>},
    {"vsub4", video<Operation::subtract>},
    {"vavrg2", video<Operation::average>},
    {"vavrg4", video<Operation::average>},
    {"vabsdiff", video<Operation::difference>},
    {"vabsdiff2", video<Operation::difference>},
    {"vabsdiff4", video<Operation::difference>},
    {"vmin", video<Operation::least>},
    {"vmin2", video<Operation::least>},
    {"vmin4", video<Operation::least>},
    {"vmax", video<Operation::greatest>},
    {"vmax2", video<Operation::greatest>},
    {"vmax4", video<Operation::greatest>},
    {"vset", video<Operation::eq>},
    {"vset2", video<Operation::eq>},
    {"vset4", video<Operation::eq>},
    {"vshl", video<Operation::shift_left>},
    {"vshr", video<Operation::shift_right>},
    {"vmad", video<Operation::multiply>},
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
  emit_video<simd_result>(decoder, Selected(decoder), decoder.literal(0), form, Selection::plain(2));
}

Family video_opcodes() { return opcodes; }

}  // namespace warpsmith::emulator
