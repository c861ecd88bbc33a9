#include "harness/task/float_format.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

/// In the order of FloatFormat, a type with as many fraction bits.
constexpr std::array as_precise{DType::f64,  DType::f32,    DType::f16,   DType::f16,
                                DType::bf16, DType::f8e4m3, DType::f8e5m2};

const DTypeInfo& type_like(FloatFormat format) { return info(as_precise.at(static_cast<std::size_t>(format))); }

}  // namespace

std::string_view name_of(FloatFormat format) { return format == FloatFormat::tf32 ? "tf32" : type_like(format).name; }

double roundoff(FloatFormat format) { return std::ldexp(0.5, -type_like(format).fraction_bits); }

std::optional<FloatFormat> format_of(DType dtype) {
  if (dtype == DType::f16) return FloatFormat::f16;
  const auto* found = std::ranges::find(as_precise, dtype);
  if (found == as_precise.end()) return std::nullopt;
  return static_cast<FloatFormat>(found - as_precise.begin());
}

std::optional<FloatFormat> format_named(std::string_view name) {
  if (lower_case(trim(name)) == "tf32") return FloatFormat::tf32;
  const std::optional<DType> dtype = dtype_named(name);
  return dtype ? format_of(*dtype) : std::nullopt;
}

}  // namespace warpsmith
