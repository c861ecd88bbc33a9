#pragma once

// Compiled for the GPU too: see harness/verify/sweeps/kernels.cu.

#include <array>
#include <cstdint>

namespace warpsmith {

/// Where a tensor's elements lie in its memory. An index counts elements in row-major order, and an offset counts the
/// places that could hold one.
struct TensorLayout {
  static constexpr int most_dimensions = 8;
  static constexpr std::uint64_t gap = ~std::uint64_t{0};

  struct Dimension {
    std::uint64_t extent = 0;
    std::uint64_t stride = 1;  ///< Between offsets.
    std::uint64_t weight = 1;  ///< Between indices.
  };

  std::array<Dimension, most_dimensions> dimensions{};  ///< By falling stride.
  int rank = 0;
  std::uint64_t count = 0;   ///< Of elements.
  std::uint64_t first = 0;   ///< The offset of the first, at which the tensor's pointer points.
  std::uint64_t places = 0;  ///< All offsets are below this.
  bool is_dense = true;      ///< Each index is its own offset, and there is no gap.

  [[nodiscard]] std::uint64_t offset(std::uint64_t index) const {
    std::uint64_t sum = first;
    for (int i = 0; i < rank; ++i) sum += index / dimensions[i].weight % dimensions[i].extent * dimensions[i].stride;
    return sum;
  }

  /// `gap` if no element lies there.
  [[nodiscard]] std::uint64_t index_at(std::uint64_t offset) const {
    if (offset < first || count == 0) return gap;
    std::uint64_t rest = offset - first;
    std::uint64_t index = 0;
    for (int i = 0; i < rank; ++i) {
      const std::uint64_t steps = rest / dimensions[i].stride;
      if (steps >= dimensions[i].extent) return gap;
      rest -= steps * dimensions[i].stride;
      index += steps * dimensions[i].weight;
    }
    return rest == 0 ? index : gap;
  }
};

}  // namespace warpsmith
