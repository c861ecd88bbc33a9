#pragma once

#include <optional>
#include <string_view>

#include "harness/task/dtype.hpp"

namespace warpsmith {

/// What arithmetic rounds to, from the most precise to the least. No tensor holds tf32.
enum class FloatFormat { f64, f32, tf32, f16, bf16, f8e4m3, f8e5m2 };

[[nodiscard]] std::string_view name_of(FloatFormat format);

/// The largest relative error of one rounding to nearest.
[[nodiscard]] double roundoff(FloatFormat format);

/// Empty for an integer.
[[nodiscard]] std::optional<FloatFormat> format_of(DType dtype);

/// Takes "tf32", and every spelling of a float dtype.
[[nodiscard]] std::optional<FloatFormat> format_named(std::string_view name);

}  // namespace warpsmith
