#pragma once

#include "harness/emulator/code.hpp"

namespace warpsmith::emulator {

/// How an instruction's results follow from its sources, for a ValueFollower.
enum class Flow : std::uint8_t {
  none,    ///< It has no results, and only looks at its sources.
  steers,  ///< Its sources are addresses or decide what runs. Its results owe them nothing.

  // Accesses to in[0] + immediate. The bytes of a lane are its results, or its further sources, one after another.
  loads,
  stores,
  combines,   ///< An atomic whose outcome depends on all of the old value.
  exchanges,  ///< One whose outcome does not depend on it.
  clears_bits,
  sets_bits,

  // Pure functions of their operands.
  shuffles,   ///< in[1] from the lane that in[2] and in[3] choose.
  floats,     ///< Every bit of a lane's result depends on every bit of its sources.
  bits,       ///< Each bit may go its own way.
  shifts,     ///< As `bits`, by the amounts in the sources after the first.
  numbers,    ///< Results are numbers of a byte or more, perhaps packed.
  multiplies  ///< As `numbers`, of matrices.
};

[[nodiscard]] constexpr bool is_access(Flow flow) { return flow >= Flow::loads && flow <= Flow::sets_bits; }

/// The bit of Instruction::rows that is set if the instruction can make a value undefined by itself.
inline constexpr std::uint64_t hazard_row = std::uint64_t{1} << 63;

/// Which other bit of Instruction::rows stands for a register. Several registers share one.
[[nodiscard]] constexpr unsigned row_bit(Operand operand) {
  return (operand.offset / sizeof(Row) + operand.offset % sizeof(Row) / sizeof(Mask)) % 63;
}

}  // namespace warpsmith::emulator
