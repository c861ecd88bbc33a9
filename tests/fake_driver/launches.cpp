#include "tests/fake_driver/launches.hpp"

#include <algorithm>
#include <bit>

namespace warpsmith::fake {
namespace {

void add_attribute(const CUlaunchAttribute& attribute, Launch& launch) {
  const CUlaunchAttributeValue& value = attribute.value;
  if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
    launch.shape.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
  } else if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
    launch.shape.is_cooperative = value.cooperative != 0;
  } else {
    require(attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, CUDA_ERROR_NOT_SUPPORTED);
    launch.starts_early = value.programmaticStreamSerializationAllowed != 0;
  }
}

}  // namespace

Launch configured_launch(const Function& function, const CUlaunchConfig& config) {
  Launch launch{function.module->emulated.get(),
                function.kernel,
                {{config.gridDimX, config.gridDimY, config.gridDimZ},
                 {config.blockDimX, config.blockDimY, config.blockDimZ},
                 config.sharedMemBytes}};
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) add_attribute(attribute, launch);
  const auto& [grid, block, shared_bytes, cluster, is_cooperative] = launch.shape;
  require(grid.count() > 0 && grid.x < 1U << 31 && std::max(grid.y, grid.z) < 1U << 16);
  require(block.count() > 0 && block.count() <= static_cast<std::uint64_t>(function.kernel->max_threads));
  require(block.z <= 64 && shared_bytes <= static_cast<unsigned>(function.dynamic_shared_limit));
  require(cluster.count() > 0 && cluster.count() <= function.largest_cluster && grid.x % cluster.x == 0 &&
              grid.y % cluster.y == 0 && grid.z % cluster.z == 0,
          CUDA_ERROR_INVALID_CLUSTER_SIZE);
  return launch;
}

void encode_tensor_map(CUtensorMap* encoded, CUtensorMapDataType type, cuuint32_t rank, void* address,
                       const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box,
                       const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                       CUtensorMapL2promotion l2_promotion, CUtensorMapFloatOOBfill fill) {
  require(rank > 0 && rank <= TensorMap::max_rank && reinterpret_cast<Address>(encoded) % 64 == 0);
  TensorMap map{.address = reinterpret_cast<Address>(address),
                .ignored = driver_mark,
                .rank = static_cast<std::uint8_t>(rank),
                .type = static_cast<TensorMap::Type>(type),
                .interleave = static_cast<TensorMap::Interleave>(interleave),
                .swizzle = static_cast<TensorMap::Swizzle>(swizzle),
                .l2_promotion = static_cast<std::uint8_t>(l2_promotion),
                .fills_with_nan = static_cast<std::uint8_t>(fill)};
  std::copy_n(extents, rank, map.extents.begin());
  std::copy_n(strides, rank - 1, map.strides.begin());
  std::copy_n(box, rank, map.box.begin());
  std::copy_n(steps, rank, map.steps.begin());
  require(fault_of(map).empty());
  *encoded = std::bit_cast<CUtensorMap>(map);
}

}  // namespace warpsmith::fake
