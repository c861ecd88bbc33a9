#include "harness/emulator/instructions/matrix/arithmetic.hpp"

#include <algorithm>
#include <limits>

#include "harness/emulator/instructions/float_maths.hpp"
#include "harness/emulator/instructions/lanewise.hpp"

// A tensor core adds a group of exact products and the sum so far in one step. It aligns all terms to the largest
// exponent, cuts off what falls below a fixed number of bits, adds without error, and narrows once.
// Doubles hold every such term and total exactly, and bring IEEE's rules for infinities and NaN with them.
namespace warpsmith::emulator {
namespace {

using std::int32_t;
using std::uint32_t;

constexpr unsigned tile_rows = 16;
constexpr unsigned tile_columns = 8;
constexpr unsigned tile_size = tile_rows * tile_columns;
constexpr unsigned most_depth = 32;
constexpr unsigned step = 4;  ///< Products in one pass over a tile.
constexpr int32_t exponent_of_zero = -1000;
constexpr int32_t least_half_exponent = -14;
constexpr int32_t least_float_exponent = -126;

struct Rule {
  unsigned group = 0;           ///< Products in one step.
  int32_t aligned_bits = 0;     ///< That a term keeps below the largest exponent.
  bool goes_by_halves = false;  ///< There is no fp8 for it. Two fp16 steps take alternate pairs, and C is added last.
};

Rule rule_of(const Product& product) {
  if (product.unit == Unit::volta) return {4, 23};
  const bool is_old = product.unit == Unit::ampere;
  const unsigned group = std::min<unsigned>((is_old ? 128 : 256) / bits_in(product.a), product.k);
  if (!is_fp8(product.a)) return {group, is_old ? 24 : 25};
  if (product.unit == Unit::hopper) return {16, 25, true};
  return {group, product.unit == Unit::rtx_blackwell ? 25 : 13};
}

/// Subnormal numbers are not normalised, so they count with their format's least exponent.
int32_t exponent_of(float value, int32_t least) {
  const auto exponent = static_cast<int32_t>(bits_of(value) >> 23 & 0xff) - 127;
  return value == 0 ? exponent_of_zero : std::max(exponent, least);
}

double two_to_the(int32_t exponent) { return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52); }

float decode_e4m3(uint32_t bits) {
  const float finite = Float16::decode((bits & 0x80) << 8 | (bits & 0x7f) << 7) * 256;
  return (bits & 0x7f) == 0x7f ? std::numeric_limits<float>::quiet_NaN() : finite;
}

/// A tile of A as [k][row], or of B as [column][k].
struct Factors {
  alignas(32) std::array<double, tile_rows * most_depth> values;
  alignas(32) std::array<int32_t, tile_rows * most_depth> exponents;

  void decode(const uint32_t* bits, std::size_t count, Element element, const Rule& rule) {
    const auto fill = [&](int32_t least, auto value_of) {
      for (std::size_t i = 0; i < count; ++i) {
        const float value = value_of(bits[i]);
        values[i] = value;
        exponents[i] = exponent_of(value, least);
      }
    };
    if (element == Element::e4m3) return fill(rule.goes_by_halves ? least_half_exponent : -6, decode_e4m3);
    if (element == Element::f16 || element == Element::e5m2) {
      return fill(least_half_exponent, [up = 16 - bits_in(element)](uint32_t x) { return Float16::decode(x << up); });
    }
    return fill(least_float_exponent,
                [up = 32 - bits_in(element)](uint32_t x) { return float_of(x << up & ~0x1fffU); });
  }
};

/// Toward zero, except that what is too large becomes infinite.
float truncated(double value, uint32_t kept_bits) {
  const auto nearest = static_cast<float>(value);
  const double size = std::abs(value);
  const uint32_t went_up = (std::abs(double{nearest}) > size ? 1 : 0) & (size < 0x1p128 ? 1 : 0);
  return float_of((bits_of(nearest) - went_up) & kept_bits);
}

float as_half(float value) { return Float16::decode(Float16::encode(value)); }

/// 16 x 8 sums, as [column][row], and the factors that are added to them.
class TileProduct {
 public:
  explicit TileProduct(const Product& product)
      : product_(product), rule_(rule_of(product)), in_halves_(product.c == Element::f16 && product.d == Element::f16) {
    const unsigned half = product.k / 2;
    for (unsigned i = 0; i < product.k; ++i) {
      order_[i] = static_cast<std::uint8_t>(rule_.goes_by_halves ? i % half / 2 * 4 + i / half * 2 + i % 2 : i);
    }
  }

  void set_rows(const uint32_t* a) {
    std::array<uint32_t, tile_rows * most_depth> bits;
    const uint32_t sign = product_.negates ? 1U << (bits_in(product_.a) - 1) : 0;
    for (std::size_t k = 0; k < product_.k; ++k) {
      for (std::size_t row = 0; row < tile_rows; ++row) bits[k * tile_rows + row] = a[k * product_.m + row] ^ sign;
    }
    a_.decode(bits.data(), tile_rows * product_.k, product_.a, rule_);
  }

  void add_to(uint32_t* sums, const uint32_t* b) {
    b_.decode(b, tile_columns * product_.k, product_.b, rule_);
    alignas(32) std::array<uint32_t, tile_size> bits;
    for (std::size_t n = 0; n < tile_columns; ++n) std::copy_n(sums + n * product_.m, tile_rows, &bits[n * tile_rows]);
    alignas(32) std::array<float, tile_size> c;
    if (product_.c == Element::f16) {
      std::ranges::transform(bits, c.begin(), Float16::decode);
    } else {
      std::ranges::transform(bits, c.begin(), float_of);
    }

    sums_ = c;
    if (rule_.goes_by_halves) sums_.fill(0);
    for (unsigned first = 0; first < product_.k; first += rule_.group) add_group(&order_[first]);
    for (std::size_t i = 0; i < tile_size && rule_.goes_by_halves; ++i) sums_[i] += c[i];

    if (product_.d == Element::f16) {
      std::ranges::transform(sums_, bits.begin(), Float16::encode);
    } else {
      std::ranges::transform(sums_, bits.begin(), [](float sum) { return bits_of(canonical(sum)); });
    }
    for (std::size_t n = 0; n < tile_columns; ++n) std::copy_n(&bits[n * tile_rows], tile_rows, sums + n * product_.m);
  }

 private:
  /// Calls `visit(sum, a, b)` for each sum, with the places of its next four pairs of factors.
  template <class Visit>
  void for_each_sum(const std::uint8_t* depths, Visit visit) const {
    const std::array<std::size_t, step> k{depths[0], depths[1], depths[2], depths[3]};
    for (std::size_t n = 0; n < tile_columns; ++n) {
      const std::size_t column = n * product_.k;
      WARPSMITH_LANES_ARE_INDEPENDENT
#pragma GCC unroll 1
      for (std::size_t row = 0; row < tile_rows; ++row) {
        visit(
            n * tile_rows + row, [&](std::size_t i) { return k[i] * tile_rows + row; },
            [&](std::size_t i) { return column + k[i]; });
      }
    }
  }

  void add_group(const std::uint8_t* depths) {
    const int32_t aligned_bits = rule_.aligned_bits;
    const int32_t least_of_sum = in_halves_ ? least_half_exponent : least_float_exponent;
    const int32_t lowest = (in_halves_ ? 4 : -108) - std::max(aligned_bits, 24);  // The alignment goes no lower.
    alignas(32) std::array<int32_t, tile_size> top;
    for (std::size_t i = 0; i < tile_size; ++i) top[i] = std::max(exponent_of(sums_[i], least_of_sum), lowest);
    for (unsigned first = 0; first < rule_.group; first += step) {
      for_each_sum(depths + first, [&](std::size_t at, auto a, auto b) {
        const auto exponent = [&](std::size_t i) { return a_.exponents[a(i)] + b_.exponents[b(i)]; };
        top[at] = std::max(std::max(std::max(exponent(0), exponent(1)), std::max(exponent(2), exponent(3))), top[at]);
      });
    }

    alignas(32) std::array<double, tile_size> scales;
    alignas(32) std::array<double, tile_size> totals;
    for (std::size_t i = 0; i < tile_size; ++i) {
      scales[i] = two_to_the(aligned_bits - top[i]);
      totals[i] = std::trunc(sums_[i] * scales[i]);
    }
    for (unsigned first = 0; first < rule_.group; first += step) {
      for_each_sum(depths + first, [&](std::size_t at, auto a, auto b) {
        const auto term = [&](std::size_t i) { return std::trunc(a_.values[a(i)] * b_.values[b(i)] * scales[at]); };
        totals[at] += (term(0) + term(1)) + (term(2) + term(3));
      });
    }

    for (std::size_t i = 0; i < tile_size; ++i) totals[i] *= two_to_the(top[i] - aligned_bits);
    // Adding 0 makes every zero positive.
    if (in_halves_) {
      for (std::size_t i = 0; i < tile_size; ++i) sums_[i] = as_half(round_to_odd(totals[i])) + 0.0F;
    } else {
      const uint32_t kept_bits = ~0U << std::max(23 - aligned_bits, 0);
      for (std::size_t i = 0; i < tile_size; ++i) sums_[i] = truncated(totals[i], kept_bits) + 0.0F;
    }
  }

  Product product_;
  Rule rule_;
  bool in_halves_;
  std::array<std::uint8_t, most_depth> order_;  ///< Of the products, group by group.
  Factors a_;
  Factors b_;
  alignas(32) std::array<float, tile_size> sums_;
};

void multiply_floats(const Product& product, Matrices<uint32_t> matrices) {
  TileProduct tile(product);
  for (std::size_t row = 0; row < product.m; row += tile_rows) {
    tile.set_rows(matrices.a + row);
    for (std::size_t n = 0; n < product.n; n += tile_columns) {
      tile.add_to(matrices.sums + n * product.m + row, matrices.b + n * product.k);
    }
  }
}

void multiply_integers(const Product& product, Matrices<uint32_t> matrices) {
  const auto sign_of = [](Element element) { return element == Element::s8 ? 0x80 : element == Element::s4 ? 8 : 0; };
  const int32_t a_sign = sign_of(product.a);
  const int32_t b_sign = sign_of(product.b);
  // For single bits, a xor b = a (1 - 2b) + b.
  const bool differs = product.a == Element::b1 && !product.counts_common;
  const std::size_t m = product.m;
  for (std::size_t n = 0; n < product.n; ++n) {
    std::array<int32_t, 32> dots{};
    for (std::size_t k = 0; k < product.k; ++k) {
      const int32_t b = (static_cast<int32_t>(matrices.b[n * product.k + k]) ^ b_sign) - b_sign;
      const int32_t factor = differs ? 1 - 2 * b : b;
      for (std::size_t row = 0; row < m; ++row) {
        dots[row] += ((static_cast<int32_t>(matrices.a[k * m + row]) ^ a_sign) - a_sign) * factor + (differs ? b : 0);
      }
    }
    for (std::size_t row = 0; row < m; ++row) {
      using Limits = std::numeric_limits<int32_t>;
      const std::int64_t sum = std::int64_t{static_cast<int32_t>(matrices.sums[n * m + row])} + dots[row];
      matrices.sums[n * m + row] =
          static_cast<uint32_t>(product.saturates ? std::clamp<std::int64_t>(sum, Limits::min(), Limits::max()) : sum);
    }
  }
}

/// A chain of fused multiply-adds, in the rounding mode that is set.
void multiply_doubles(const Product& product, Matrices<std::uint64_t> matrices) {
  const std::size_t m = product.m;
  for (std::size_t n = 0; n < product.n; ++n) {
    for (std::size_t k = 0; k < product.k; ++k) {
      const auto b = std::bit_cast<double>(matrices.b[n * product.k + k]);
      for (std::size_t row = 0; row < m; ++row) {
        std::uint64_t& sum = matrices.sums[n * m + row];
        sum = std::bit_cast<std::uint64_t>(
            std::fma(std::bit_cast<double>(matrices.a[k * m + row]), b, std::bit_cast<double>(sum)));
      }
    }
  }
}

}  // namespace

void multiply(const Product& product, Matrices<std::uint32_t> matrices, bool use_avx2) {
  const auto run = is_integer(product.a) ? Vectorised<multiply_integers>::pick(use_avx2)
                                         : Vectorised<multiply_floats>::pick(use_avx2);
  run(product, matrices);
}

void multiply(const Product& product, Matrices<std::uint64_t> matrices, bool use_avx2) {
  Vectorised<multiply_doubles>::pick(use_avx2)(product, matrices);
}

}  // namespace warpsmith::emulator
