#include "harness/emulator/instructions/matrix/product.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "harness/emulator/decode/function_builder.hpp"
#include "harness/emulator/flow.hpp"
#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/observers/counting.hpp"
#include "harness/emulator/run/findings.hpp"

namespace warpsmith::emulator {
namespace {

unsigned operations_of(const Product& product) { return 2U * product.m * product.n * product.k; }

/// Meeting is all there is to it.
void meet(Warp& /*warp*/, const Instruction& /*instruction*/, Mask /*lanes*/) {}

/// Lanes that met from different instructions, or without some that have exited, come here as a part of the warp.
void require_whole_warp(Warp& warp, const Instruction& instruction, Mask lanes) {
  if (lanes == all_lanes) return;
  const unsigned absent = first_lane(~lanes);
  fail(warp, instruction, first_lane(lanes), Verdict::sync_error,
       fmt::format("runs a matrix instruction with {} of its warp's 32 lanes; all must run it together, but lane {} {}",
                   std::popcount(lanes), absent,
                   !has_lane(warp.launched, absent) ? "lies beyond the block"
                   : has_lane(warp.alive, absent)   ? "is elsewhere"
                                                    : "has exited"));
}

/// Apart from the product, which a checker may run several times.
void count_work(Warp& warp, const Instruction& instruction, Mask /*lanes*/) {
  const Product product = Product::unpacked(instruction.immediate);
  warp.float_additions += is_integer(product.a) ? 0 : product.k;
  warp.block->instructions += operations_of(product) / tensor_operations_per_instruction;
}

/// Where element (line, place) of a matrix lies in an array.
struct Strides {
  std::size_t line;
  std::size_t place;
};

/// Calls `visit(word, shift, index)` for each element of each lane.
template <class Bits, class Visit>
void for_each_element(const Warp& warp, const Operand* registers, const Fragment& fragment, Strides strides,
                      Visit visit) {
  const unsigned bits = bits_in(fragment.element);
  const std::size_t run_stride = fragment.run * strides.place;
  std::size_t taken = 0;
  fragment.for_each_block([&](unsigned line, unsigned place) {
    for (unsigned part = 0; part < fragment.run; ++part, taken += bits) {
      Bits* words = warp.row<Bits>(registers[taken / (8 * sizeof(Bits))]);
      const auto shift = static_cast<unsigned>(taken % (8 * sizeof(Bits)));
      const std::size_t corner = line * strides.line + (place + part) * strides.place;
      for (std::size_t i = 0; i < Fragment::block_lines; ++i) {
        for (std::size_t j = 0; j < Fragment::block_runs; ++j) {
          visit(words[i * Fragment::block_runs + j], shift, corner + i * strides.line + j * run_stride);
        }
      }
    }
  });
}

/// Gives each element a word of its own. Returns the registers that follow.
template <class Bits>
const Operand* unpack(const Warp& warp, const Operand* registers, const Fragment& fragment, Bits* elements,
                      Strides strides) {
  const Bits mask = ~Bits{0} >> (8 * sizeof(Bits) - bits_in(fragment.element));
  for_each_element<Bits>(warp, registers, fragment, strides,
                         [=](Bits word, unsigned shift, std::size_t at) { elements[at] = word >> shift & mask; });
  return registers + fragment.registers();
}

template <class Bits>
void pack(const Warp& warp, const Operand* registers, const Fragment& fragment, const Bits* elements, Strides strides) {
  for_each_element<Bits>(warp, registers, fragment, strides, [=](Bits& word, unsigned shift, std::size_t at) {
    word = shift == 0 ? elements[at] : word | elements[at] << shift;
  });
}

template <class Bits>
void run_product(Warp& warp, const Instruction& instruction, Mask /*lanes*/) {
  const Product product = Product::unpacked(instruction.immediate);
  const auto [m, n, k] = std::array<unsigned, 3>{product.m, product.n, product.k};
  const OperandList& operands = operands_of(warp, instruction);
  std::array<Bits, Product::most_left> a;
  std::array<Bits, Product::most_right> b;
  std::array<Bits, Product::most_sums> sums;
  const Operand* next = operands.in.data();
  next = unpack(warp, next, left_fragment(product.a, m, k), a.data(), {1, m});
  next = unpack(warp, next, right_fragment(product.b, n, k), b.data(), {k, 1});
  if (!instruction.in[0].exists() || warp.predicate(instruction.in[0]) != 0) {
    unpack(warp, next, sum_fragment(product.c, m, n), sums.data(), {1, m});
  } else {
    std::fill_n(sums.begin(), m * n, 0);
  }
  multiply(product, Matrices<Bits>{a.data(), b.data(), sums.data()}, warp.block->grid.kernel.uses_avx2);
  pack(warp, operands.out.data(), sum_fragment(product.d, m, n), sums.data(), {1, m});
}

/// Takes a letter and its number off the front of `text`. 0 if they are not there.
unsigned take_extent(std::string_view& text, char letter) {
  unsigned extent = 0;
  if (!text.starts_with(letter)) return 0;
  text.remove_prefix(std::from_chars(text.data() + 1, text.data() + text.size(), extent).ptr - text.data());
  return extent;
}

Unit unit_of(int target) {
  if (target == 70 || target == 72) return Unit::volta;
  return target >= 120 ? Unit::rtx_blackwell : target >= 90 ? Unit::hopper : Unit::ampere;
}

TensorType tensor_type_of(Element element) {
  if (is_integer(element)) {
    return bits_in(element) == 8 ? TensorType::int8 : bits_in(element) == 4 ? TensorType::int4 : TensorType::bit;
  }
  return element == Element::f64    ? TensorType::fp64
         : element == Element::tf32 ? TensorType::tf32
         : is_fp8(element)          ? TensorType::fp8
                                    : TensorType::fp16;
}

bool types_agree(const Product& product) {
  const auto suits = [&](Element sum) {
    if (is_integer(product.a)) return sum == Element::s32;
    if (product.a == Element::f64) return sum == Element::f64;
    return sum == Element::f32 || (sum == Element::f16 && (product.a == Element::f16 || is_fp8(product.a)));
  };
  const auto is_factor = [](Element element) { return element != Element::f32 && element != Element::s32; };
  const bool may_mix = bits_in(product.a) <= 8 && tensor_type_of(product.a) == tensor_type_of(product.b);
  return is_factor(product.a) && is_factor(product.b) && (product.a == product.b || may_mix) && suits(product.c) &&
         suits(product.d);
}

Type register_type(Element element) { return element == Element::f64 ? Type::b64 : Type::b32; }

constexpr auto opcodes = std::to_array<Opcode>({
    {"mma", decode_mma},
    {"wmma", decode_wmma},
    {"wgmma", decode_wgmma},
    {"ldmatrix", decode_ldmatrix},
    {"stmatrix", decode_stmatrix},
    {"movmatrix", decode_movmatrix},
});

}  // namespace

void gather_warp(Decoder& decoder) {
  std::ignore = decoder.require_one_of({"sync"});
  decoder.take("aligned");
  decoder.emit(meet, {}, {decoder.literal(all_lanes)});
  decoder.function().end_segment(Ending::collective);
  decoder.emit(require_whole_warp, {}, {});
}

void order_lanes(Decoder& decoder) {
  const Handler run = [](Warp& warp, const Instruction& /*instruction*/, Mask lanes) {
    for (Observer* observer : warp.block->observers) observer->sync_lanes(warp, lanes);
  };
  decoder.emit(run, {}, {});
}

Product take_shape(Decoder& decoder) {
  if (decoder.take_one_of({"sp", "sp::ordered_metadata"})) decoder.refuse("sparse matrices are not emulated");
  if (decoder.take("block_scale")) decoder.refuse("block scaling is not emulated");
  for (const std::string_view modifier : decoder.statement().modifiers) {
    std::string_view rest = modifier;
    const std::array extents{take_extent(rest, 'm'), take_extent(rest, 'n'), take_extent(rest, 'k')};
    const auto is_sound = [](unsigned extent) { return extent > 0 && extent <= 256; };
    if (!rest.empty() || !std::ranges::all_of(extents, is_sound) || extents[0] > 64) continue;
    decoder.take(modifier);
    Product product;
    product.unit = unit_of(decoder.function().owner().module().unit().target);
    product.m = static_cast<std::uint8_t>(extents[0]);
    product.n = static_cast<std::uint16_t>(extents[1]);
    product.k = static_cast<std::uint16_t>(extents[2]);
    return product;
  }
  decoder.refuse("it has no shape that the emulator knows");
}

std::optional<Element> take_optional_element(Decoder& decoder) {
  const std::optional<std::size_t> index =
      decoder.take_one_of({"f16", "bf16", "tf32", "e4m3", "e5m2", "f32", "f64", "s8", "u8", "s4", "u4", "b1", "s32"});
  return index ? std::optional(static_cast<Element>(*index)) : std::nullopt;
}

Element take_element(Decoder& decoder) {
  const std::optional<Element> element = take_optional_element(decoder);
  if (!element) decoder.refuse("it has a type that the emulator does not know");
  return *element;
}

void take_options(Decoder& decoder, Product& product) {
  if (!types_agree(product)) decoder.refuse("its types do not go together");
  if (product.a != Element::b1) {
    product.saturates = is_integer(product.a) && decoder.take("satfinite");
    return;
  }
  product.counts_common = decoder.require_one_of({"xor", "and"}) == 1;
  std::ignore = decoder.require_one_of({"popc"});
}

std::vector<Operand> source_registers(Decoder& decoder, std::size_t index, Element element, std::size_t count) {
  std::vector<Operand> registers;
  for (const ptx::Argument& part : decoder.elements(index, count)) {
    registers.push_back(decoder.source(part, register_type(element)));
  }
  return registers;
}

std::vector<Operand> result_registers(Decoder& decoder, std::size_t index, Element element, std::size_t count) {
  std::vector<Operand> registers;
  for (const ptx::Argument& part : decoder.elements(index, count)) {
    registers.push_back(decoder.destination(part, register_type(element)));
  }
  return registers;
}

void emit_product(Decoder& decoder, const Product& product, ProductOperands operands, Handler handler) {
  constexpr std::uint8_t latency = 32;  // Of m16n8k16, from Ampere to Hopper.
  decoder.cost = {.tensor_flops = static_cast<std::uint16_t>(operations_of(product) / warp_size),
                  .tensor_type = tensor_type_of(product.a),
                  .latency = latency};
  decoder.emit(count_work, {}, {}).immediate = product.packed();
  operands.a.insert(operands.a.end(), operands.b.begin(), operands.b.end());
  operands.a.insert(operands.a.end(), operands.c.begin(), operands.c.end());
  decoder.emit(handler, {}, {}).immediate = product.packed();
  decoder.last_emitted().flow = Flow::multiplies;
  decoder.add_operands({.out = std::move(operands.d), .in = std::move(operands.a)});
  if (product.a == Element::f64) round_last(decoder, take_rounding(decoder));
}

Handler handler_for(const Product& product) {
  return product.a == Element::f64 ? run_product<std::uint64_t> : run_product<std::uint32_t>;
}

const OperandList& operands_of(const Warp& warp, const Instruction& instruction) {
  return warp.block->grid.kernel.operand_lists[instruction.more];
}

Family matrix_opcodes() { return opcodes; }

}  // namespace warpsmith::emulator
