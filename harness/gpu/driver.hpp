#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <string>
#include <string_view>
#include <vector>

#include "harness/base/error.hpp"

// Each function is asked for at the version of its typedef. The toolkit's version would select other signatures
// than the ones declared. None is newer than the oldest driver that we accept.
#define WARPSMITH_DRIVER_FUNCTIONS(X)    \
  X(cuInit, 2000)                        \
  X(cuDriverGetVersion, 2020)            \
  X(cuGetErrorName, 6000)                \
  X(cuDeviceGetCount, 2000)              \
  X(cuDeviceGet, 2000)                   \
  X(cuDeviceGetName, 2000)               \
  X(cuDeviceGetUuid, 11040)              \
  X(cuDeviceGetPCIBusId, 4010)           \
  X(cuDeviceGetAttribute, 2000)          \
  X(cuDeviceTotalMem, 3020)              \
  X(cuDevicePrimaryCtxRetain, 7000)      \
  X(cuDevicePrimaryCtxRelease, 11000)    \
  X(cuCtxSetCurrent, 4000)               \
  X(cuCtxSynchronize, 2000)              \
  X(cuCtxResetPersistingL2Cache, 11000)  \
  X(cuCtxSetLimit, 3010)                 \
  X(cuModuleLoadData, 2000)              \
  X(cuModuleUnload, 2000)                \
  X(cuModuleGetFunction, 2000)           \
  X(cuModuleGetGlobal, 3020)             \
  X(cuFuncGetAttribute, 2020)            \
  X(cuFuncSetAttribute, 9000)            \
  X(cuLaunchKernelEx, 11060)             \
  X(cuOccupancyMaxActiveClusters, 11070) \
  X(cuTensorMapEncodeTiled, 12000)       \
  X(cuMemGetInfo, 3020)                  \
  X(cuMemAlloc, 3020)                    \
  X(cuMemFree, 3020)                     \
  X(cuMemHostAlloc, 2020)                \
  X(cuMemFreeHost, 2000)                 \
  X(cuMemHostGetDevicePointer, 3020)     \
  X(cuMemcpyHtoDAsync, 3020)             \
  X(cuMemcpyDtoHAsync, 3020)             \
  X(cuMemcpyDtoDAsync, 3020)             \
  X(cuMemcpy2DAsync, 3020)               \
  X(cuMemsetD2D8Async, 3020)             \
  X(cuMemsetD8Async, 3020)               \
  X(cuMemsetD32Async, 3020)              \
  X(cuStreamCreate, 2000)                \
  X(cuStreamDestroy, 4000)               \
  X(cuStreamQuery, 2000)                 \
  X(cuStreamWaitEvent, 3020)             \
  X(cuStreamWaitValue32, 11070)          \
  X(cuEventCreate, 2000)                 \
  X(cuEventDestroy, 4000)                \
  X(cuEventRecord, 2000)                 \
  X(cuEventElapsedTime, 2000)

namespace warpsmith::gpu {

/// The machine has no driver at all, as against one that cannot be used.
class NoDriver : public EnvironmentError {
 public:
  using EnvironmentError::EnvironmentError;
};

/// The driver API, started. Throws NoDriver, or EnvironmentError with the remedy.
struct Driver {
  Driver();

#define WARPSMITH_DECLARE(function, version) PFN_##function##_v##version function = nullptr;
  WARPSMITH_DRIVER_FUNCTIONS(WARPSMITH_DECLARE)
#undef WARPSMITH_DECLARE

  [[nodiscard]] std::string error_name(CUresult result) const;

  /// Throws EnvironmentError, with the remedy if there is one. `doing` completes "the GPU driver failed while".
  void require(CUresult result, std::string_view doing) const;

  /// In the driver's order. Never empty.
  [[nodiscard]] std::vector<std::string> card_names() const;
};

}  // namespace warpsmith::gpu
