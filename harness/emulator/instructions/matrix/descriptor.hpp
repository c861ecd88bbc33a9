#pragma once

#include "harness/emulator/decode/decoder.hpp"

namespace warpsmith::emulator {

/// Which factor of a wgmma a descriptor stands for.
struct SharedFactor {
  std::uint16_t lines = 0;  ///< That one warp needs: 16 rows of A, or all columns of B.
  bool is_left = false;
  bool is_transposed = false;
};

/// Reads the warp's part of a matrix in shared memory, and gives the registers of its Fragment.
[[nodiscard]] std::vector<Operand> fetch_factor(Decoder& decoder, std::size_t descriptor_index, SharedFactor factor);

}  // namespace warpsmith::emulator
