#pragma once

#include "harness/emulator/decode/decoder.hpp"
#include "harness/emulator/instructions/matrix/arithmetic.hpp"

/// What the tensor core instructions share.
namespace warpsmith::emulator {

/// Takes `.sync.aligned`. The lanes meet, and a warp that is not whole is a finding.
void gather_warp(Decoder& decoder);

/// Orders the lanes' accesses as __syncwarp does. A matrix in memory belongs to the whole warp, not to one lane.
void order_lanes(Decoder& decoder);

/// A product of the shape `.mMnNkK`, on the tensor cores of the module's target.
[[nodiscard]] Product take_shape(Decoder& decoder);
[[nodiscard]] Element take_element(Decoder& decoder);  ///< The first that is left.
[[nodiscard]] std::optional<Element> take_optional_element(Decoder& decoder);

/// Takes the modifiers of integer products, and refuses types that do not go together.
void take_options(Decoder& decoder, Product& product);

/// Of the vector that is operand `index`.
[[nodiscard]] std::vector<Operand> source_registers(Decoder& decoder, std::size_t index, Element element,
                                                    std::size_t count);
[[nodiscard]] std::vector<Operand> result_registers(Decoder& decoder, std::size_t index, Element element,
                                                    std::size_t count);

struct ProductOperands {
  std::vector<Operand> d;
  std::vector<Operand> a;
  std::vector<Operand> b;
  std::vector<Operand> c;
};

/// Emits and charges a product. The handler finds A, B and C, one after another, in its list of operands.
void emit_product(Decoder& decoder, const Product& product, ProductOperands operands, Handler handler);

/// For operands that are all Fragments. C counts only where in[0], if it exists, holds.
[[nodiscard]] Handler handler_for(const Product& product);

[[nodiscard]] const OperandList& operands_of(const Warp& warp, const Instruction& instruction);

/// Of an 8 x 8 matrix of 16-bit elements.
[[nodiscard]] Operand transposed(Decoder& decoder, Operand matrix);

// The rows of the family, each in its own file.
void decode_mma(Decoder& decoder);
void decode_wmma(Decoder& decoder);
void decode_wgmma(Decoder& decoder);
void decode_ldmatrix(Decoder& decoder);
void decode_stmatrix(Decoder& decoder);
void decode_movmatrix(Decoder& decoder);

}  // namespace warpsmith::emulator
