#include "harness/emulator/instructions/matrix/product.hpp"
#include "harness/emulator/run/warp.hpp"

namespace warpsmith::emulator {
namespace {

using std::uint32_t;

/// Volta's m8n8k4 is four products. Each belongs to four lanes in either half of the warp, numbered 0 to 7 here.
class QuadPair {
 public:
  static constexpr unsigned size = 8;
  static constexpr unsigned depth = 4;
  static constexpr unsigned rows = 2 * size;  ///< The arithmetic takes 16, so half of them stay 0.

  QuadPair(const Warp& warp, unsigned number) : warp_(warp), number_(number) {}

  /// Calls `visit(line, k, element)`.
  template <class Visit>
  void read_factors(const Operand* registers, bool is_transposed, Visit visit) const {
    for (unsigned member = 0; member < size; ++member) {
      for (unsigned i = 0; i < depth; ++i) {
        const uint32_t element = word(registers[i / 2], member) >> (i % 2 * 16) & 0xffff;
        is_transposed ? visit((member & 4) + i, member % 4, element) : visit(member, i, element);
      }
    }
  }

  /// Calls `visit(word, shift, index in the sums)`.
  template <class Visit>
  void for_each_sum(const Operand* registers, Element element, Visit visit) const {
    for (unsigned member = 0; member < size; ++member) {
      for (unsigned i = 0; i < size; ++i) {
        if (element == Element::f16) {
          visit(word(registers[i / 2], member), i % 2 * 16, i * rows + member);
        } else {
          visit(word(registers[i], member), 0U, ((i & 5) + (member & 2)) * rows + (member & 5) + (i & 2));
        }
      }
    }
  }

 private:
  [[nodiscard]] uint32_t& word(Operand from, unsigned member) const {
    return warp_.words(from)[member / 4 * 16 + number_ * 4 + member % 4];
  }

  const Warp& warp_;
  unsigned number_;
};

void run_quad_pairs(Warp& warp, const Instruction& instruction, Mask /*lanes*/) {
  Product product = Product::unpacked(instruction.immediate);
  product.m = QuadPair::rows;
  const OperandList& operands = operands_of(warp, instruction);
  for (unsigned number = 0; number < 4; ++number) {
    const QuadPair pair(warp, number);
    std::array<uint32_t, QuadPair::depth * QuadPair::rows> a{};
    std::array<uint32_t, QuadPair::size * QuadPair::depth> b{};
    std::array<uint32_t, QuadPair::size * QuadPair::rows> sums{};
    pair.read_factors(operands.in.data(), product.transposes_a,
                      [&](unsigned row, unsigned k, uint32_t element) { a[k * QuadPair::rows + row] = element; });
    pair.read_factors(&operands.in[2], product.transposes_b,
                      [&](unsigned n, unsigned k, uint32_t element) { b[n * QuadPair::depth + k] = element; });
    pair.for_each_sum(&operands.in[4], product.c,
                      [&](uint32_t word, unsigned shift, unsigned at) { sums[at] = word >> shift; });
    multiply(product, Matrices<uint32_t>{a.data(), b.data(), sums.data()}, warp.block->grid.kernel.uses_avx2);
    pair.for_each_sum(operands.out.data(), product.d, [&](uint32_t& word, unsigned shift, unsigned at) {
      word = shift == 0 ? sums[at] : word | sums[at] << shift;
    });
  }
}

bool is_dense_shape(const Product& product) {
  const unsigned row_bits = product.k * bits_in(product.a);
  if (product.n != 8 || (product.m != 8 && product.m != 16)) return false;
  if (product.a == Element::f64) return product.k == 4 || (product.m == 16 && (product.k == 8 || product.k == 16));
  if (product.m == 8) return is_integer(product.a) ? row_bits == 128 : product.a == Element::f16 && product.k == 4;
  return row_bits == 128 || row_bits == 256;
}

}  // namespace

void decode_mma(Decoder& decoder) {
  Product product = take_shape(decoder);
  product.transposes_a = decoder.require_one_of({"row", "col"}) == 1;
  product.transposes_b = decoder.require_one_of({"row", "col"}) == 0;
  product.d = take_element(decoder);
  product.a = take_element(decoder);
  product.b = take_element(decoder);
  product.c = take_element(decoder);
  take_options(decoder, product);
  const bool is_by_quad_pairs = product.m == 8 && product.a == Element::f16;
  if (!is_dense_shape(product) || (!is_by_quad_pairs && (product.transposes_a || product.transposes_b))) {
    decoder.refuse("it has no such shape or layout");
  }
  gather_warp(decoder);
  // Four products of 8 rows take as many registers, and as much work, as one of 32.
  if (is_by_quad_pairs) product.m = 32;
  const unsigned b_registers = is_by_quad_pairs ? 2 : right_fragment(product.b, product.n, product.k).registers();
  emit_product(decoder, product,
               {result_registers(decoder, 0, product.d, sum_fragment(product.d, product.m, product.n).registers()),
                source_registers(decoder, 1, product.a, left_fragment(product.a, product.m, product.k).registers()),
                source_registers(decoder, 2, product.b, b_registers),
                source_registers(decoder, 3, product.c, sum_fragment(product.c, product.m, product.n).registers())},
               is_by_quad_pairs ? run_quad_pairs : handler_for(product));
}

}  // namespace warpsmith::emulator
