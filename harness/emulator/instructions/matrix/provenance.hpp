#pragma once

#include "harness/emulator/ptx/syntax.hpp"

namespace warpsmith::emulator {

/// Whether this bit of an operand of `user` may be a copy of bit `address_bit` of a variable's address. It follows
/// moves, sums, shifts and masks back through the function that holds `user`.
[[nodiscard]] bool holds_address_bit(const ptx::Unit& unit, const ptx::Statement& user, const ptx::Argument& operand,
                                     unsigned bit, unsigned address_bit);

}  // namespace warpsmith::emulator
