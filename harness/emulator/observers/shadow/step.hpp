#pragma once

#include <bit>
#include <cstdint>

#include "harness/task/float_format.hpp"

namespace warpsmith::emulator {

class Decoder;

namespace shadow {

/// What a float instruction does to shadows. It fits Instruction::immediate.
struct alignas(std::uint64_t) Step {
  enum class Kind : std::uint8_t {
    computes,
    gathers,        ///< Converts in[0] to the lower element, and in[1] to the upper.
    calls,          ///< A library function, which has no other code, so the real result is made too.
    from_signed,    ///< Converts an integer, of a word or more,
    from_unsigned,  ///< as does this.
    forgets,        ///< The real result is the exact one, as of a rounding to a whole number.
  };

  Kind kind = Kind::computes;
  std::uint8_t operation = 0;
  std::uint8_t from_format = 0;
  std::uint8_t to_format = 0;
  std::uint8_t elements = 1;
  std::uint8_t addends = 0;  ///< A bit for each source that is added or subtracted.
  bool saturates : 1 = false;
  bool rectifies : 1 = false;
  bool stays_finite : 1 = false;
  bool keeps_nan : 1 = false;
  bool mixes_signs : 1 = false;
  std::uint8_t unused_bits : 3 = 0;
  std::uint8_t unused = 0;

  [[nodiscard]] FloatFormat from() const { return static_cast<FloatFormat>(from_format); }
  [[nodiscard]] FloatFormat to() const { return static_cast<FloatFormat>(to_format); }
  [[nodiscard]] std::uint64_t packed() const { return std::bit_cast<std::uint64_t>(*this); }
  [[nodiscard]] static Step unpacked(std::uint64_t bits) { return std::bit_cast<Step>(bits); }
};

/// As Decoder::decode, with a Step after each float instruction. It also knows `maths.TYPE d, a, b, OPERATION`.
void decode_with_steps(Decoder& decoder);

}  // namespace shadow
}  // namespace warpsmith::emulator
