#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "harness/base/launch_shape.hpp"

namespace warpsmith {

/// What cuTensorMapEncodeTiled was given. A driver's own encoding is not published, so on the emulator these are the
/// 128 bytes of a CUtensorMap. The enumerations are numbered as in cuda.h, and dimension 0 is the innermost.
struct TensorMap {
  static constexpr std::size_t max_rank = 5;
  static constexpr std::uint32_t signature = 0x70614d54;

  enum class Type : std::uint8_t { u8, u16, u32, s32, u64, s64, f16, f32, f64, bf16, f32_ftz, tf32, tf32_ftz };
  enum class Interleave : std::uint8_t { none, bytes_16, bytes_32 };
  enum class Swizzle : std::uint8_t { none, bytes_32, bytes_64, bytes_128 };

  Address address = 0;
  std::uint64_t ignored = 0;                          ///< CuTe clears a bit of this word, for some drivers' sake.
  std::array<std::uint64_t, max_rank> extents{};      ///< In elements.
  std::array<std::uint64_t, max_rank - 1> strides{};  ///< In bytes, of dimensions 1 and up.
  std::array<std::uint32_t, max_rank> box{};          ///< Elements spanned; every `steps`-th of them is copied.
  std::uint32_t mark = signature;
  std::array<std::uint8_t, max_rank> steps{};  ///< Without interleaving, that of dimension 0 is not used.
  std::uint8_t rank = 0;
  Type type{};
  Interleave interleave{};
  Swizzle swizzle{};
  std::uint8_t l2_promotion = 0;
  std::uint8_t fills_with_nan = 0;  ///< 1 if elements out of bounds read as NaN, 0 if as zero.
  std::array<std::uint8_t, 5> unused{};

  [[nodiscard]] std::uint32_t element_bytes() const;
  [[nodiscard]] bool holds_floats() const { return type >= Type::f16; }

  /// In bytes, of any dimension.
  [[nodiscard]] std::uint64_t stride(std::size_t dimension) const {
    return dimension == 0 ? element_bytes() : strides.at(dimension - 1);
  }

  /// The bytes within which 16-byte pieces change places: 0, 32, 64 or 128.
  [[nodiscard]] std::uint32_t swizzle_bytes() const {
    return swizzle == Swizzle::none ? 0 : 16U << static_cast<unsigned>(swizzle);
  }
};

using TensorMapBytes = std::array<std::byte, 128>;
static_assert(sizeof(TensorMap) == sizeof(TensorMapBytes));

/// Why the driver would refuse it; empty if it would not.
[[nodiscard]] std::string fault_of(const TensorMap& map);

/// Nothing unless these bytes are a valid map, since a kernel may point at anything.
[[nodiscard]] std::optional<TensorMap> read_tensor_map(std::span<const std::byte, sizeof(TensorMap)> bytes);

}  // namespace warpsmith
