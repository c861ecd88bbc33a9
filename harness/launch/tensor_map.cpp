#include "harness/launch/tensor_map.hpp"

#include <fmt/core.h>

#include <cstring>

// The rules are those that cuda.h gives for cuTensorMapEncodeTiled, under its names for the arguments.
namespace warpsmith {
namespace {

using Interleave = TensorMap::Interleave;
using Swizzle = TensorMap::Swizzle;

constexpr std::uint64_t largest_extent = std::uint64_t{1} << 32;
constexpr std::uint64_t stride_limit = std::uint64_t{1} << 40;
constexpr std::uint32_t largest_box = 256;
constexpr std::uint32_t largest_step = 8;

unsigned alignment_of(const TensorMap& map) { return map.interleave == Interleave::bytes_32 ? 32 : 16; }

std::string fault_of_kind(const TensorMap& map) {
  if (map.type > TensorMap::Type::tf32_ftz) return "tensorDataType is not a known type";
  if (map.interleave > Interleave::bytes_32) return "interleave is not a known layout";
  if (map.swizzle > Swizzle::bytes_128) return "swizzle is not a known pattern";
  if (map.l2_promotion > 3) return "l2Promotion is not a known size";
  if (map.fills_with_nan > 1) return "oobFill is not a known fill";
  if (map.fills_with_nan != 0 && !map.holds_floats()) return "only floats can be filled with NaN";
  if (map.rank == 0 || map.rank > TensorMap::max_rank) return "tensorRank must be from 1 to 5";
  if (map.interleave != Interleave::none && map.rank < 3) return "an interleaved tensor needs a rank of 3 or more";
  if (map.interleave == Interleave::bytes_32 && map.swizzle != Swizzle::bytes_32) {
    return "an interleave of 32 B needs a swizzle of 32 B";
  }
  return "";
}

std::string fault_of_dimension(const TensorMap& map, std::size_t i) {
  if (map.extents[i] == 0 || map.extents[i] > largest_extent) {
    return fmt::format("globalDim[{}] is {}, and must be from 1 to 2^32", i, map.extents[i]);
  }
  if (i > 0 && (map.stride(i) % alignment_of(map) != 0 || map.stride(i) >= stride_limit)) {
    return fmt::format("globalStrides[{}] is {} B, and must be a multiple of {} below 2^40", i - 1, map.stride(i),
                       alignment_of(map));
  }
  if (map.box[i] == 0 || map.box[i] > largest_box) {
    return fmt::format("boxDim[{}] is {}, and must be from 1 to {}", i, map.box[i], largest_box);
  }
  if (map.steps[i] == 0 || map.steps[i] > largest_step) {
    return fmt::format("elementStrides[{}] must be from 1 to {}", i, largest_step);
  }
  return "";
}

}  // namespace

std::uint32_t TensorMap::element_bytes() const {
  if (type == Type::u8) return 1;
  if (type == Type::u16 || type == Type::f16 || type == Type::bf16) return 2;
  return type == Type::u64 || type == Type::s64 || type == Type::f64 ? 8 : 4;
}

std::string fault_of(const TensorMap& map) {
  if (std::string fault = fault_of_kind(map); !fault.empty()) return fault;
  if (map.address % alignment_of(map) != 0) {
    return fmt::format("globalAddress must be aligned to {} B", alignment_of(map));
  }
  for (std::size_t i = 0; i < map.rank; ++i) {
    if (std::string fault = fault_of_dimension(map, i); !fault.empty()) return fault;
  }
  if (map.interleave != Interleave::none) return "";
  const std::uint32_t row_bytes = map.box[0] * map.element_bytes();
  if (row_bytes % 16 != 0) return fmt::format("boxDim[0] spans {} B, which must be a multiple of 16", row_bytes);
  if (map.swizzle != Swizzle::none && row_bytes > map.swizzle_bytes()) {
    return fmt::format("boxDim[0] spans {} B, which is more than the swizzle's {}", row_bytes, map.swizzle_bytes());
  }
  return "";
}

std::optional<TensorMap> read_tensor_map(std::span<const std::byte, sizeof(TensorMap)> bytes) {
  TensorMap map;
  std::memcpy(static_cast<void*>(&map), bytes.data(), sizeof map);
  if (map.mark != TensorMap::signature || !fault_of(map).empty()) return std::nullopt;
  return map;
}

}  // namespace warpsmith
