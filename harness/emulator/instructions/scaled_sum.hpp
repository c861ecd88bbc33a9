#pragma once

#include "harness/emulator/code.hpp"

namespace warpsmith::emulator {

/// The handler of `(in[0] << immediate) + in[1]`, which is how most addresses are made. PTX has no such instruction.
[[nodiscard]] Handler scaled_sum(Width index, bool is_signed, Width sum, bool use_avx2);

}  // namespace warpsmith::emulator
