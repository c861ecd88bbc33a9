#include "harness/gpu/module.hpp"

#include <fmt/core.h>

#include "harness/base/finding.hpp"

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

CUfunction CubinModule::function(const KernelInfo& kernel, std::uint32_t dynamic_shared_bytes) {
  constexpr CUfunction_attribute shared_limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  const Driver& driver = card_.driver();
  CUfunction function = nullptr;
  int allowed = 0;
  check_loading(card_, driver.cuModuleGetFunction(&function, module_.get(), kernel.symbol.c_str()));
  check_loading(card_, driver.cuFuncGetAttribute(&allowed, shared_limit, function));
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
      function_(
          dynamic_cast<CubinModule&>(*launch.module).function(*launch.kernel, launch.shape.dynamic_shared_bytes)) {
  // The driver only reads through these.
  for (const Bytes& argument : launch.arguments) arguments_.push_back(const_cast<std::byte*>(argument.data()));
}

void ReadyLaunch::enqueue(CUstream stream) {
  const auto& [grid, block, shared_bytes, cluster, is_cooperative] = launch_.shape;
  const CUresult result = card_.driver().cuLaunchKernel(function_, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                                        shared_bytes, stream, arguments_.data(), nullptr);
  if (result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES ||
      result == CUDA_ERROR_INVALID_CLUSTER_SIZE) {
    throw Rejection(
        Verdict::launch_error,
        fmt::format("the GPU refused to launch `{}` with grid ({},{},{}), block ({},{},{}), {} registers a thread and "
                    "{} bytes of dynamic shared memory ({})",
                    launch_.kernel->name, grid.x, grid.y, grid.z, block.x, block.y, block.z, launch_.kernel->registers,
                    shared_bytes, card_.driver().error_name(result)));
  }
  card_.check(result, "launching a kernel");
}

}  // namespace warpsmith::gpu
