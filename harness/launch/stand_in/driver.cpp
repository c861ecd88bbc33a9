// The part of the driver API that launchers use beside the runtime: tensor maps, and launches of their own kernels.

#include <cuda.h>

#include "link.hpp"

using namespace warpsmith::stand_in;

namespace {

/// Every call that returns has succeeded.
CUresult as_result(cudaError_t /*error*/) { return CUDA_SUCCESS; }

/// The two interfaces number their attributes alike, and lay them out alike.
cudaLaunchConfig_t runtime_form(const CUlaunchConfig& at) {
  static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute));
  return {dim3(at.gridDimX, at.gridDimY, at.gridDimZ),
          dim3(at.blockDimX, at.blockDimY, at.blockDimZ),
          at.sharedMemBytes,
          at.hStream,
          reinterpret_cast<cudaLaunchAttribute*>(at.attrs),
          at.numAttrs};
}

cudaError_t find_entry_point(const char* name, void** function) {
  struct Entry {
    const char* name;
    void* function;
  };
#define ENTRY(function) \
  Entry { #function, reinterpret_cast < void*>(&(function)) }
  for (const Entry& entry :
       {ENTRY(cuInit), ENTRY(cuDriverGetVersion), ENTRY(cuGetErrorName), ENTRY(cuGetErrorString), ENTRY(cuDeviceGet),
        ENTRY(cuDeviceGetAttribute), ENTRY(cuFuncSetAttribute), ENTRY(cuLaunchKernel), ENTRY(cuLaunchKernelEx),
        ENTRY(cuOccupancyMaxActiveClusters), ENTRY(cuTensorMapEncodeTiled)}) {
    if (strcmp(entry.name, name) == 0) return give(function, entry.function);
  }
#undef ENTRY
  return refuse(name);
}

}  // namespace

extern "C" {

CUresult cuInit(unsigned /*flags*/) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return as_result(cudaDriverGetVersion(version)); }
CUresult cuGetErrorName(CUresult error, const char** name) {
  return as_result(give(name, error == CUDA_SUCCESS ? "CUDA_SUCCESS" : "CUDA_ERROR"));
}
CUresult cuGetErrorString(CUresult error, const char** text) { return cuGetErrorName(error, text); }
CUresult cuDeviceGet(CUdevice* device, int index) {
  *device = index;
  return as_result(cudaSetDevice(index));
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return as_result(cudaDeviceGetAttribute(value, static_cast<cudaDeviceAttr>(attribute), device));
}
CUresult cuFuncSetAttribute(CUfunction kernel, CUfunction_attribute attribute, int value) {
  return as_result(cudaFuncSetAttribute(kernel, static_cast<cudaFuncAttribute>(attribute), value));
}
CUresult cuOccupancyMaxActiveClusters(int* clusters, CUfunction kernel, const CUlaunchConfig* at) {
  const cudaLaunchConfig_t configuration = runtime_form(*at);
  return as_result(cudaOccupancyMaxActiveClusters(clusters, kernel, &configuration));
}
CUresult cuLaunchKernelEx(const CUlaunchConfig* at, CUfunction kernel, void** arguments, void** extra) {
  if (extra != nullptr) return as_result(refuse("a kernel's arguments in `extra`"));
  const cudaLaunchConfig_t configuration = runtime_form(*at);
  return as_result(cudaLaunchKernelExC(&configuration, kernel, arguments));
}
CUresult cuLaunchKernel(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void** arguments,
                        void** extra) {
  const CUlaunchConfig at{grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream};
  return cuLaunchKernelEx(&at, kernel, arguments, extra);
}

// The map's alignment is not checked: g++ does not always honour it, and such launchers run on real cards.
CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion l2_promotion, CUtensorMapFloatOOBfill fill) {
  warpsmith::protocol::TiledTensor tensor{word(address), {},         {},      {},           {},  type,
                                          rank,          interleave, swizzle, l2_promotion, fill};
  for (size_t i = 0; i < rank && i < tensor.extents.size(); ++i) {
    tensor.extents[i] = extents[i];
    tensor.box[i] = box[i];
    tensor.steps[i] = steps[i];
    if (i > 0) tensor.strides[i - 1] = strides[i - 1];
  }
  memcpy(map, ask({Request::encode_tensor_map}, &tensor, sizeof tensor).payload.data(), sizeof *map);
  return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char* name, void** function, int /*version*/, cuuint64_t /*flags*/,
                          CUdriverProcAddressQueryResult* status) {
  give(status, CU_GET_PROC_ADDRESS_SUCCESS);
  return as_result(find_entry_point(name, function));
}
cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long /*flags*/,
                                    cudaDriverEntryPointQueryResult* status) {
  give(status, cudaDriverEntryPointSuccess);
  return find_entry_point(name, function);
}
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned /*version*/,
                                             unsigned long long /*flags*/, cudaDriverEntryPointQueryResult* status) {
  give(status, cudaDriverEntryPointSuccess);
  return find_entry_point(name, function);
}

}  // extern "C"
