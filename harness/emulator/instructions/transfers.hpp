#pragma once

#include "harness/emulator/code.hpp"

/// The handlers of plain loads and stores.
namespace warpsmith::emulator {

struct TransferShape {
  std::uint32_t element_bytes = 4;  ///< 1, 2, 4 or 8.
  std::size_t count = 1;            ///< 1, 2 or 4.
  Space space = Space::generic;
  Width address_width = Width::wide;
  bool stores = false;
};

[[nodiscard]] Handler portable_transfer(const TransferShape& shape);

/// For a processor that `has_avx2`.
[[nodiscard]] Handler vector_transfer(const TransferShape& shape);

}  // namespace warpsmith::emulator
