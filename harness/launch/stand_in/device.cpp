// What a launcher asks about the device, and about errors.

#include "link.hpp"

using namespace warpsmith::stand_in;

extern "C" {

// Errors. A launcher never sees one, since the first ends the evaluation.
cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaPeekAtLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t error) { return error == cudaSuccess ? "no error" : "CUDA error"; }
const char* cudaGetErrorName(cudaError_t error) { return error == cudaSuccess ? "cudaSuccess" : "cudaError"; }

cudaError_t cudaGetDevice(int* device) { return give(device, 0); }
cudaError_t cudaGetDeviceCount(int* count) { return give(count, 1); }
cudaError_t cudaSetDevice(int device) { return device == 0 ? cudaSuccess : refuse("a second GPU"); }
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache /*preference*/) { return cudaSuccess; }
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig /*banks*/) { return cudaSuccess; }
cudaError_t cudaSetDeviceFlags(unsigned /*flags*/) { return cudaSuccess; }
cudaError_t cudaRuntimeGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaDriverGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  const auto facts = device_facts();
  cudaDeviceProp& out = *properties = {};
  memcpy(out.name, facts.name.data(), facts.name.size());
  out.major = facts.compute_capability / 10;
  out.minor = facts.compute_capability % 10;
  out.multiProcessorCount = facts.sms;
  out.totalGlobalMem = facts.memory_bytes;
  out.totalConstMem = 65536;
  out.l2CacheSize = facts.l2_bytes;
  out.sharedMemPerBlock = 49152;
  out.sharedMemPerBlockOptin = facts.shared_per_block;
  out.sharedMemPerMultiprocessor = facts.shared_per_sm;
  out.reservedSharedMemPerBlock = facts.shared_reserved;
  out.regsPerBlock = out.regsPerMultiprocessor = facts.registers_per_sm;
  out.warpSize = 32;
  out.maxThreadsPerBlock = out.maxThreadsDim[0] = out.maxThreadsDim[1] = 1024;
  out.maxThreadsDim[2] = 64;
  out.maxGridSize[0] = 2147483647;
  out.maxGridSize[1] = out.maxGridSize[2] = 65535;
  out.maxThreadsPerMultiProcessor = 32 * facts.max_warps_per_sm;
  out.maxBlocksPerMultiProcessor = facts.max_blocks_per_sm;
  out.memPitch = 2147483647;
  out.textureAlignment = pitch_alignment;
  out.asyncEngineCount = 2;
  out.unifiedAddressing = out.concurrentKernels = out.cooperativeLaunch = out.memoryPoolsSupported = 1;
  out.streamPrioritiesSupported = out.globalL1CacheSupported = out.localL1CacheSupported = 1;
  out.clusterLaunch = out.major >= 9 ? 1 : 0;
  return cudaSuccess;
}
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  cudaDeviceProp all;
  cudaGetDeviceProperties(&all, device);
  // clang-format off
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor: return give(value, all.major);
    case cudaDevAttrComputeCapabilityMinor: return give(value, all.minor);
    case cudaDevAttrMultiProcessorCount: return give(value, all.multiProcessorCount);
    case cudaDevAttrClockRate: return give(value, device_facts().clock_khz);
    case cudaDevAttrTotalConstantMemory: return give(value, all.totalConstMem);
    case cudaDevAttrL2CacheSize: return give(value, all.l2CacheSize);
    case cudaDevAttrMaxSharedMemoryPerBlock: return give(value, all.sharedMemPerBlock);
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: return give(value, all.sharedMemPerBlockOptin);
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return give(value, all.sharedMemPerMultiprocessor);
    case cudaDevAttrReservedSharedMemoryPerBlock: return give(value, all.reservedSharedMemPerBlock);
    case cudaDevAttrMaxRegistersPerBlock: return give(value, all.regsPerBlock);
    case cudaDevAttrMaxRegistersPerMultiprocessor: return give(value, all.regsPerMultiprocessor);
    case cudaDevAttrWarpSize: return give(value, all.warpSize);
    case cudaDevAttrMaxThreadsPerBlock: return give(value, all.maxThreadsPerBlock);
    case cudaDevAttrMaxBlockDimX: return give(value, all.maxThreadsDim[0]);
    case cudaDevAttrMaxBlockDimY: return give(value, all.maxThreadsDim[1]);
    case cudaDevAttrMaxBlockDimZ: return give(value, all.maxThreadsDim[2]);
    case cudaDevAttrMaxGridDimX: return give(value, all.maxGridSize[0]);
    case cudaDevAttrMaxGridDimY: return give(value, all.maxGridSize[1]);
    case cudaDevAttrMaxGridDimZ: return give(value, all.maxGridSize[2]);
    case cudaDevAttrMaxThreadsPerMultiProcessor: return give(value, all.maxThreadsPerMultiProcessor);
    case cudaDevAttrMaxBlocksPerMultiprocessor: return give(value, all.maxBlocksPerMultiProcessor);
    case cudaDevAttrUnifiedAddressing: return give(value, all.unifiedAddressing);
    case cudaDevAttrConcurrentKernels: return give(value, all.concurrentKernels);
    case cudaDevAttrCooperativeLaunch: return give(value, all.cooperativeLaunch);
    case cudaDevAttrClusterLaunch: return give(value, all.clusterLaunch);
    case cudaDevAttrMemoryPoolsSupported: return give(value, all.memoryPoolsSupported);
    case cudaDevAttrStreamPrioritiesSupported: return give(value, all.streamPrioritiesSupported);
    case cudaDevAttrAsyncEngineCount: return give(value, all.asyncEngineCount);
    case cudaDevAttrTextureAlignment: return give(value, all.textureAlignment);
    case cudaDevAttrMaxPitch: return give(value, all.memPitch);
    case cudaDevAttrIntegrated: return give(value, all.integrated);
    case cudaDevAttrManagedMemory: return give(value, all.managedMemory);
    case cudaDevAttrCanMapHostMemory: return give(value, all.canMapHostMemory);
    case cudaDevAttrMaxPersistingL2CacheSize: return give(value, all.persistingL2CacheMaxSize);
    case cudaDevAttrMaxAccessPolicyWindowSize: return give(value, all.accessPolicyMaxWindowSize);
    default: break;
  }
  // clang-format on
  return refuse("cudaDeviceGetAttribute of attribute", attribute);
}
cudaError_t cudaMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
  give(free_bytes, ask({Request::free_memory}).words[0]);
  return give(total_bytes, device_facts().memory_bytes);
}

// No part of L2 is set aside, so that nothing survives the flush between timed calls.
cudaError_t cudaCtxResetPersistingL2Cache() { return cudaSuccess; }
cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t /*value*/) {
  const bool is_hint = limit == cudaLimitPersistingL2CacheSize || limit == cudaLimitMaxL2FetchGranularity ||
                       limit == cudaLimitPrintfFifoSize;
  return is_hint ? cudaSuccess : refuse("cudaDeviceSetLimit of limit", limit);
}

}  // extern "C"
