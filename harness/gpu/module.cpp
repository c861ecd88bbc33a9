#include "harness/gpu/module.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "harness/base/finding.hpp"
#include "harness/launch/launch_limits.hpp"

namespace warpsmith::gpu {
namespace {

/// The driver loads lazily, so any first use of a module can be the one to fail.
void check_loading(Card& card, CUresult result) {
  if (result == CUDA_ERROR_NOT_SUPPORTED || result == CUDA_ERROR_NOT_FOUND ||
      result == CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND) {
    throw Rejection(Verdict::unsupported, fmt::format("the driver cannot run this device code by itself ({})",
                                                      card.driver().error_name(result)));
  }
  card.check(result, "loading device code");
}

CUlaunchAttribute cluster_attribute(Dim3 cluster) {
  CUlaunchAttribute attribute{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
  attribute.value.clusterDim = {cluster.x, cluster.y, cluster.z};
  return attribute;
}

std::vector<CUlaunchAttribute> attributes_of(const Launch& launch) {
  std::vector<CUlaunchAttribute> attributes;
  if (launch.shape.cluster.count() > 1) attributes.push_back(cluster_attribute(launch.shape.cluster));
  if (launch.shape.is_cooperative) {
    attributes.emplace_back(CUlaunchAttribute{CU_LAUNCH_ATTRIBUTE_COOPERATIVE}).value.cooperative = 1;
  }
  if (launch.starts_early) {
    attributes.emplace_back(CUlaunchAttribute{CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION})
        .value.programmaticStreamSerializationAllowed = 1;
  }
  return attributes;
}

}  // namespace

CubinModule::CubinModule(Card& card, const std::string& cubin) : card_(card) {
  if (cubin.empty()) throw Rejection(Verdict::unsupported, "the device code was not compiled to a cubin");
  CUmodule module = nullptr;
  check_loading(card, card.driver().cuModuleLoadData(&module, cubin.data()));
  module_ = card.own(module, card.driver().cuModuleUnload);
}

std::optional<Extent> CubinModule::variable(const std::string& symbol) {
  const Card::Turn turn(card_);
  CUdeviceptr address = 0;
  std::size_t bytes = 0;
  const CUresult result = card_.driver().cuModuleGetGlobal(&address, &bytes, module_.get(), symbol.c_str());
  if (result == CUDA_ERROR_NOT_FOUND) return std::nullopt;
  check_loading(card_, result);
  return Extent{address, bytes};
}

CUfunction CubinModule::function(const KernelInfo& kernel, const LaunchShape& shape) {
  const std::uint32_t dynamic_shared_bytes = shape.dynamic_shared_bytes;
  constexpr CUfunction_attribute shared_limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  const Driver& driver = card_.driver();
  CUfunction function = nullptr;
  int allowed = 0;
  check_loading(card_, driver.cuModuleGetFunction(&function, module_.get(), kernel.symbol.c_str()));
  check_loading(card_, driver.cuFuncGetAttribute(&allowed, shared_limit, function));
  if (shape.cluster.count() > portable_cluster) {
    card_.check(driver.cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
                "allowing large clusters");
  }
  if (dynamic_shared_bytes <= static_cast<std::uint32_t>(allowed)) return function;

  const CUresult result = driver.cuFuncSetAttribute(function, shared_limit, static_cast<int>(dynamic_shared_bytes));
  if (result == CUDA_ERROR_INVALID_VALUE) {
    throw Rejection(Verdict::launch_error,
                    fmt::format("`{}` asks for {} bytes of dynamic shared memory beside {} static; a block can have {}",
                                kernel.name, dynamic_shared_bytes, kernel.static_shared_bytes,
                                card_.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)));
  }
  card_.check(result, "granting shared memory");
  return function;
}

ReadyLaunch::ReadyLaunch(Card& card, const Launch& launch)
    : card_(card),
      launch_(launch),
      function_(dynamic_cast<CubinModule&>(*launch.module).function(*launch.kernel, launch.shape)),
      attributes_(attributes_of(launch)) {
  // The driver only reads through these.
  for (const Bytes& argument : launch.arguments) arguments_.push_back(const_cast<std::byte*>(argument.data()));
}

CUlaunchConfig ReadyLaunch::configuration(CUstream stream) {
  const LaunchShape& shape = launch_.shape;
  return {shape.grid.x,
          shape.grid.y,
          shape.grid.z,
          shape.block.x,
          shape.block.y,
          shape.block.z,
          shape.dynamic_shared_bytes,
          stream,
          attributes_.data(),
          static_cast<unsigned>(attributes_.size())};
}

void ReadyLaunch::enqueue(CUstream stream) {
  const CUlaunchConfig config = configuration(stream);
  check(card_.driver().cuLaunchKernelEx(&config, function_, arguments_.data(), nullptr), "launching a kernel");
}

std::uint64_t ReadyLaunch::resident_clusters() {
  // The driver needs a size even for clusters of one block.
  CUlaunchAttribute cluster = cluster_attribute(launch_.shape.cluster);
  CUlaunchConfig config = configuration(card_.stream());
  config.attrs = &cluster;
  config.numAttrs = 1;
  int clusters = 0;
  check(card_.driver().cuOccupancyMaxActiveClusters(&clusters, function_, &config), "counting resident clusters");
  return clusters;
}

void ReadyLaunch::check(CUresult result, std::string_view doing) {
  if (result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES ||
      result == CUDA_ERROR_INVALID_CLUSTER_SIZE || result == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE) {
    const auto& [grid, block, shared_bytes, cluster, is_cooperative] = launch_.shape;
    throw Rejection(
        Verdict::launch_error,
        fmt::format("the GPU refused to launch `{}` with grid ({},{},{}), block ({},{},{}), {} registers a thread and "
                    "{} bytes of dynamic shared memory ({})",
                    launch_.kernel->name, grid.x, grid.y, grid.z, block.x, block.y, block.z, launch_.kernel->registers,
                    shared_bytes, card_.driver().error_name(result)));
  }
  card_.check(result, doing);
}

TensorMapBytes encode_tensor_map(Card& card, const TensorMap& map) {
  std::array<cuuint32_t, TensorMap::max_rank> steps{};
  std::ranges::copy(map.steps, steps.begin());
  CUtensorMap encoded{};
  const CUresult result = card.driver().cuTensorMapEncodeTiled(
      &encoded, static_cast<CUtensorMapDataType>(map.type), map.rank, reinterpret_cast<void*>(map.address),
      map.extents.data(), map.strides.data(), map.box.data(), steps.data(),
      static_cast<CUtensorMapInterleave>(map.interleave), static_cast<CUtensorMapSwizzle>(map.swizzle),
      static_cast<CUtensorMapL2promotion>(map.l2_promotion), static_cast<CUtensorMapFloatOOBfill>(map.fills_with_nan));
  if (result == CUDA_ERROR_INVALID_VALUE) {
    throw Rejection(Verdict::launch_error, "the driver refused the arguments of cuTensorMapEncodeTiled");
  }
  card.check(result, "encoding a tensor map");
  return std::bit_cast<TensorMapBytes>(encoded);
}

}  // namespace warpsmith::gpu
