#pragma once

// Compiled for the GPU too: see harness/verify/sweeps/kernels.cu.

#include <bit>
#include <cstdint>

#include "harness/base/small_float.hpp"

namespace warpsmith {

enum class DType { f64, f32, f16, bf16, f8e4m3, f8e5m2, i8, u8, i16, u16, i32, u32, i64, u64, boolean };

/// Rounds a float to nearest. An integer must be in the type's range.
[[nodiscard]] inline std::uint64_t to_bits(DType dtype, double value) {
  // clang-format off
  switch (dtype) {
    case DType::f64: return std::bit_cast<std::uint64_t>(value);
    case DType::f32: return std::bit_cast<std::uint32_t>(static_cast<float>(value));
    case DType::f16: return float16.encode(value);
    case DType::bf16: return bfloat16.encode(value);
    case DType::f8e4m3: return float8_e4m3.encode(value);
    case DType::f8e5m2: return float8_e5m2.encode(value);
    case DType::i8: return static_cast<std::uint8_t>(static_cast<std::int32_t>(value));
    case DType::i16: return static_cast<std::uint16_t>(static_cast<std::int32_t>(value));
    case DType::i32: return static_cast<std::uint32_t>(static_cast<std::int32_t>(value));
    case DType::i64: return static_cast<std::uint64_t>(static_cast<std::int64_t>(value));
    default: return static_cast<std::uint64_t>(value);
  }
  // clang-format on
}

[[nodiscard]] inline double from_bits(DType dtype, std::uint64_t bits) {
  const auto word = static_cast<std::uint32_t>(bits);
  // clang-format off
  switch (dtype) {
    case DType::f64: return std::bit_cast<double>(bits);
    case DType::f32: return std::bit_cast<float>(word);
    case DType::f16: return float16.decode(word);
    case DType::bf16: return bfloat16.decode(word);
    case DType::f8e4m3: return float8_e4m3.decode(word);
    case DType::f8e5m2: return float8_e5m2.decode(word);
    case DType::i8: return static_cast<std::int8_t>(word);
    case DType::i16: return static_cast<std::int16_t>(word);
    case DType::i32: return static_cast<std::int32_t>(word);
    case DType::i64: return static_cast<double>(static_cast<std::int64_t>(bits));
    default: return static_cast<double>(bits);
  }
  // clang-format on
}

/// The nearest value that the type holds.
[[nodiscard]] inline double round_to(DType dtype, double value) { return from_bits(dtype, to_bits(dtype, value)); }

}  // namespace warpsmith
