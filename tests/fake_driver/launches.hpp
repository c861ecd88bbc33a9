#pragma once

#include "tests/fake_driver/context.hpp"

namespace warpsmith::fake {

/// Without its arguments. Fails as the driver would for a shape or an attribute.
[[nodiscard]] Launch configured_launch(const Function& function, const CUlaunchConfig& config);

/// In the emulator's layout, with `driver_mark` in the word that it ignores.
void encode_tensor_map(CUtensorMap* encoded, CUtensorMapDataType type, cuuint32_t rank, void* address,
                       const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box,
                       const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                       CUtensorMapL2promotion l2_promotion, CUtensorMapFloatOOBfill fill);

inline constexpr std::uint64_t driver_mark = 0xfa4e;

}  // namespace warpsmith::fake
