#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/task/element.hpp"

namespace warpsmith {

struct DTypeInfo {
  std::string_view name;      ///< As in task files.
  std::string_view cpp_type;  ///< As in kernels.
  std::size_t bytes;
  int fraction_bits;  ///< 0 for integers.
  double smallest_normal;
  double lowest;
  double highest;

  [[nodiscard]] bool is_float() const { return fraction_bits > 0; }
};

[[nodiscard]] const DTypeInfo& info(DType dtype);

/// Takes any letter case, and the spellings of C, NumPy and PyTorch.
[[nodiscard]] std::optional<DType> dtype_named(std::string_view name);
[[nodiscard]] std::vector<std::string> dtype_names();

/// Rounds floats to nearest. Integers must be in the type's range.
void encode(DType dtype, std::span<const double> values, std::byte* to);
void decode(DType dtype, const std::byte* from, std::span<double> values);

}  // namespace warpsmith
