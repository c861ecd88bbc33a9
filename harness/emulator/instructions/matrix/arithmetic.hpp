#pragma once

#include <cstring>
#include <span>

#include "harness/emulator/instructions/matrix/fragment.hpp"

/// What tensor cores compute, bit for bit. docs/tensor-cores.md gives the rules and the evidence for them.
namespace warpsmith::emulator {

/// Tensor cores that round alike.
enum class Unit : std::uint8_t {
  volta,
  ampere,         ///< Turing and Ada too.
  hopper,         ///< By mma and wmma. So does the B200.
  warpgroup,      ///< Hopper, by wgmma.
  rtx_blackwell,  ///< Compute capability 12.
};

/// D = A x B + C, for one warp. It fits Instruction::immediate.
struct Product {
  static constexpr unsigned most_left = 16 * 256;   ///< Elements of A.
  static constexpr unsigned most_right = 256 * 32;  ///< Of B.
  static constexpr unsigned most_sums = 16 * 256;   ///< Of C.

  Element a : 4 = Element::f16;
  Element b : 4 = Element::f16;
  Element c : 4 = Element::f32;
  Element d : 4 = Element::f32;
  Unit unit : 3 = Unit::ampere;
  bool negates : 1 = false;        ///< The products of floats.
  bool saturates : 1 = false;      ///< A sum of integers.
  bool counts_common : 1 = false;  ///< Single bits meet in `and`, not `xor`.
  bool transposes_a : 1 = false;   ///< Where an instruction has the choice: lines, not K, are contiguous.
  bool transposes_b : 1 = false;
  std::uint8_t m = 0;
  std::uint16_t n = 0;
  std::uint16_t k = 0;

  [[nodiscard]] std::uint64_t packed() const {
    std::uint64_t bits = 0;
    std::memcpy(&bits, this, sizeof bits);
    return bits;
  }
  [[nodiscard]] static Product unpacked(std::uint64_t bits) {
    Product product;
    std::memcpy(static_cast<void*>(&product), &bits, sizeof bits);
    return product;
  }
};
static_assert(sizeof(Product) == sizeof(std::uint64_t));

/// The elements' bits, one to a word, as a[k][m], b[n][k] and sums[n][m]. C turns into D.
template <class Bits>
struct Matrices {
  const Bits* a;
  const Bits* b;
  Bits* sums;
};

/// For floats other than fp64, `m` is a multiple of 16. Both forms give the same bits.
void multiply(const Product& product, Matrices<std::uint32_t> matrices, bool use_avx2);
void multiply(const Product& product, Matrices<std::uint64_t> matrices, bool use_avx2);

}  // namespace warpsmith::emulator
