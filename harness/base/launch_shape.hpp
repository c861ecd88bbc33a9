#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace warpsmith {

using Address = std::uint64_t;  ///< In a device's memory.
using Bytes = std::vector<std::byte>;

struct Dim3 {
  std::uint32_t x = 1;
  std::uint32_t y = 1;
  std::uint32_t z = 1;

  [[nodiscard]] std::uint64_t count() const { return std::uint64_t{x} * y * z; }
  bool operator==(const Dim3&) const = default;
};

/// What stands between <<< and >>>, less the stream, and the attributes that decide which blocks run together.
struct LaunchShape {
  Dim3 grid;
  Dim3 block;
  std::uint32_t dynamic_shared_bytes = 0;
  Dim3 cluster;                 ///< In blocks.
  bool is_cooperative = false;  ///< All blocks run at once, and may synchronise.

  bool operator==(const LaunchShape&) const = default;
};

}  // namespace warpsmith
