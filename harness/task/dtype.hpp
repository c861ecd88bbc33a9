#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

enum class DType { f64, f32, f16, bf16, f8e4m3, f8e5m2, i8, u8, i16, u16, i32, u32, i64, u64, boolean };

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

/// The nearest value that the type holds.
[[nodiscard]] double round_to(DType dtype, double value);

}  // namespace warpsmith
