#include <cmath>

#include "harness/emulator/decode/passes.hpp"
#include "harness/emulator/instructions/float_maths.hpp"
#include "harness/emulator/instructions/lanewise.hpp"

namespace warpsmith::emulator {
namespace {

template <class T, bool flushes, int product_sign, int addend_sign>
struct Fused {
  T operator()(T a, T b, T c) const {
    if constexpr (std::is_same_v<T, double>) {
      return std::fma(product_sign * a, b, addend_sign * c);
    } else if constexpr (flushes) {
      return canonical(flush(std::fma(product_sign * flush(a), flush(b), addend_sign * flush(c))));
    } else {
      return canonical(std::fma(product_sign * a, b, addend_sign * c));
    }
  }
};

template <class T, bool flushes, int product_sign, int addend_sign>
using FusedLanes = Vectorised<Lanewise<Fused<T, flushes, product_sign, addend_sign>>::all>;

template <class T, bool flushes>
Handler fused_handler(const Instruction& sum, std::size_t product_side, bool use_avx2) {
  if (sum.fusion == Fusion::sum) return FusedLanes<T, flushes, 1, 1>::pick(use_avx2);
  return product_side == 0 ? FusedLanes<T, flushes, 1, -1>::pick(use_avx2)
                           : FusedLanes<T, flushes, -1, 1>::pick(use_avx2);
}

void fuse(Instruction& sum, std::size_t side, const Instruction& product, bool use_avx2) {
  sum.run = sum.out[0].width == Width::wide ? fused_handler<double, false>(sum, side, use_avx2)
            : sum.flushes                   ? fused_handler<float, true>(sum, side, use_avx2)
                                            : fused_handler<float, false>(sum, side, use_avx2);
  sum.in = {product.in[0], product.in[1], sum.in[1 - side]};
  sum.fusion = Fusion::none;
}

}  // namespace

void fuse_products(Kernel& kernel, const Function& function, std::size_t register_count) {
  std::vector<std::uint32_t> reads(register_count);
  for (const Instruction& instruction : code_of(kernel, function)) {
    for_each_source(kernel, instruction, [&](Operand source) {
      if (source.is_register()) ++reads[source.offset];
    });
  }
  std::vector<const Instruction*> writers(register_count);
  const auto writer_of = [&](Operand operand) { return operand.is_register() ? writers[operand.offset] : nullptr; };
  const auto is_unchanged_since = [&](Operand operand, const Instruction* reader) {
    return writer_of(operand) == nullptr || writer_of(operand) < reader;
  };
  for (const Segment& segment : segments_of(kernel, function)) {
    for (Instruction& sum : code_of(kernel, segment)) {
      for (std::size_t side = 0; side < 2 && sum.fusion > Fusion::product; ++side) {
        const Instruction* product = writer_of(sum.in[side]);
        const bool can_fuse = product != nullptr && product >= &kernel.code[segment.first] &&
                              product->fusion == Fusion::product && product->flushes == sum.flushes &&
                              reads[sum.in[side].offset] == 1 && is_unchanged_since(product->in[0], product) &&
                              is_unchanged_since(product->in[1], product);
        if (can_fuse) fuse(sum, side, *product, kernel.uses_avx2);
      }
      for_each_result(kernel, sum, [&](Operand result) {
        if (result.is_register()) writers[result.offset] = &sum;
      });
    }
  }
}

}  // namespace warpsmith::emulator
