#pragma once

#include <array>
#include <cstdint>

/// How a warp's registers hold a matrix.
namespace warpsmith::emulator {

enum class Element : std::uint8_t { f16, bf16, tf32, e4m3, e5m2, f32, f64, s8, u8, s4, u4, b1, s32 };

[[nodiscard]] constexpr unsigned bits_in(Element element) {
  constexpr std::array<unsigned, 13> bits{16, 16, 32, 8, 8, 32, 64, 8, 8, 4, 4, 1, 32};
  return bits.at(static_cast<std::size_t>(element));
}

[[nodiscard]] constexpr bool is_integer(Element element) { return element >= Element::s8; }
[[nodiscard]] constexpr bool is_fp8(Element element) { return element == Element::e4m3 || element == Element::e5m2; }

/// Every layout of mma, wmma and wgmma follows one rule. A matrix is so many lines of some length: the rows of A or
/// C, or the columns of B. It is cut into blocks of 8 lines by 4 runs, and lane 4i + j holds run j of line i.
struct Fragment {
  static constexpr unsigned block_lines = 8;
  static constexpr unsigned block_runs = 4;

  Element element;
  unsigned lines;
  unsigned length;
  unsigned run;         ///< Neighbouring elements in one lane.
  unsigned tile_lines;  ///< Blocks go down a tile of so many lines, then along it, then on to the next tile.

  [[nodiscard]] static constexpr unsigned per_register(Element of) { return bits_in(of) < 32 ? 32 / bits_in(of) : 1; }

  [[nodiscard]] constexpr unsigned registers() const { return lines * length / 32 / per_register(element); }

  /// Calls `visit(line, place)` with each block's corner, in the order of the registers.
  template <class Visit>
  void for_each_block(Visit visit) const {
    for (unsigned tile = 0; tile < lines; tile += tile_lines) {
      for (unsigned place = 0; place < length; place += block_runs * run) {
        for (unsigned line = tile; line < tile + tile_lines; line += block_lines) visit(line, place);
      }
    }
  }
};

[[nodiscard]] constexpr Fragment left_fragment(Element element, unsigned m, unsigned k) {
  return {element, m, k, Fragment::per_register(element), m == 8 ? 8U : 16U};
}

[[nodiscard]] constexpr Fragment right_fragment(Element element, unsigned n, unsigned k) {
  return {element, n, k, Fragment::per_register(element), 8};
}

[[nodiscard]] constexpr Fragment sum_fragment(Element element, unsigned m, unsigned n) {
  return {element, m, n, 2, m == 8 ? 8U : 16U};
}

}  // namespace warpsmith::emulator
