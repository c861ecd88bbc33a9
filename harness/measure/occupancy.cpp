#include "harness/measure/occupancy.hpp"

#include <cuda_occupancy.h>

#include "harness/base/error.hpp"

namespace warpsmith {

Occupancy occupancy(const DeviceSpec& device, const KernelInfo& kernel, int threads, std::size_t dynamic_shared_bytes) {
  constexpr std::size_t kib = 1024;
  cudaOccDeviceProp properties;
  properties.computeMajor = device.compute_capability / 10;
  properties.computeMinor = device.compute_capability % 10;
  properties.maxThreadsPerBlock = 1024;
  properties.maxThreadsPerMultiprocessor = 32 * device.max_warps_per_sm;
  properties.regsPerBlock = properties.regsPerMultiprocessor = device.registers_per_sm;
  properties.warpSize = 32;
  properties.sharedMemPerBlock = 48 * kib;
  properties.sharedMemPerMultiprocessor = device.shared_per_sm_kib * kib;
  properties.sharedMemPerBlockOptin = device.shared_per_block_kib * kib;
  properties.reservedSharedMemPerBlock = device.shared_reserved_kib * kib;
  properties.numSms = device.sms;

  cudaOccFuncAttributes function;
  function.maxThreadsPerBlock = kernel.max_threads;
  function.numRegs = kernel.registers;
  function.sharedSizeBytes = kernel.static_shared_bytes;
  function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  function.maxDynamicSharedSizeBytes = dynamic_shared_bytes;

  const cudaOccDeviceState state;
  cudaOccResult result{};
  const cudaOccError error =
      cudaOccMaxActiveBlocksPerMultiprocessor(&result, &properties, &function, &state, threads, dynamic_shared_bytes);
  if (error == CUDA_OCC_ERROR_UNKNOWN_DEVICE) {
    throw EnvironmentError("the CUDA toolkit that warpsmith was built with does not know " + device.architecture() +
                           "; build it with a newer one");
  }
  if (error != CUDA_OCC_SUCCESS) return {0, "shared memory"};
  // The calculator knows only its architecture's limit, and a description may give a lower one.
  if (device.max_blocks_per_sm > 0 && result.activeBlocksPerMultiprocessor > device.max_blocks_per_sm)
    return {device.max_blocks_per_sm, "blocks"};

  const auto limited_by = [&](cudaOccLimitingFactor factor) { return (result.limitingFactors & factor) != 0; };
  const char* limit = "blocks";
  if (limited_by(OCC_LIMIT_SHARED_MEMORY)) limit = "shared memory";
  if (limited_by(OCC_LIMIT_REGISTERS)) limit = "registers";
  if (limited_by(OCC_LIMIT_WARPS)) limit = "warps";
  return {result.activeBlocksPerMultiprocessor, limit};
}

}  // namespace warpsmith
