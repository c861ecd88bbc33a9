// The CUDA runtime over the fake driver, for rivals: what nvcc's objects and CUB's device algorithms call. The real one
// reaches the driver through private tables, which no fake can offer. Everything goes to the default stream.
//
// NOLINTBEGIN(readability-non-const-parameter): NVIDIA's signatures.

#include <cuda_runtime_api.h>
#include <elf.h>

#include <cstring>
#include <map>
#include <utility>

#include "harness/gpu/driver.hpp"

namespace {

struct Image {
  const char* cubin = nullptr;
  CUmodule module = nullptr;
};

struct Kernel {
  Image* image = nullptr;
  const char* symbol = nullptr;
};

struct Configuration {
  dim3 grid;
  dim3 block;
  std::size_t shared = 0;
};

Configuration pushed;
cudaError_t last_error = cudaSuccess;

std::map<const void*, Kernel>& kernels() {
  static std::map<const void*, Kernel> by_stub;
  return by_stub;
}

const warpsmith::gpu::Driver& driver() {
  static const warpsmith::gpu::Driver only;
  return only;
}

/// The two APIs number their errors alike.
cudaError_t noted(CUresult result) {
  if (result != CUDA_SUCCESS) last_error = static_cast<cudaError_t>(result);
  return static_cast<cudaError_t>(result);
}

template <class T, class Value>
cudaError_t give(T* to, Value value) {
  *to = static_cast<T>(value);
  return cudaSuccess;
}

/// Loads its module on first use in each context.
CUfunction function_of(const void* stub) {
  const auto& [image, symbol] = kernels().at(stub);
  CUfunction function = nullptr;
  if (driver().cuModuleGetFunction(&function, image->module, symbol) != CUDA_SUCCESS) {
    noted(driver().cuModuleLoadData(&image->module, image->cubin));
    driver().cuModuleGetFunction(&function, image->module, symbol);
  }
  return function;
}

}  // namespace

extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) {
  // The wrapper's second word points to a header, whose second word is the size of what follows it.
  const char* fat = static_cast<const char**>(wrapper)[1];
  std::size_t bytes = 0;
  std::memcpy(&bytes, fat + sizeof bytes, sizeof bytes);
  return reinterpret_cast<void**>(new Image{static_cast<const char*>(memmem(fat, bytes, ELFMAG, SELFMAG))});
}
void __cudaRegisterFatBinaryEnd(void** /*image*/) {}
void __cudaUnregisterFatBinary(void** image) { delete reinterpret_cast<Image*>(image); }
char __cudaInitModule(void** /*image*/) { return 1; }
void __cudaRegisterVar(void** /*image*/) {}
void __cudaRegisterFunction(void** image, const char* stub, char* /*function*/, const char* symbol) {
  kernels()[stub] = {reinterpret_cast<Image*>(image), symbol};
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, std::size_t shared, cudaStream_t /*stream*/) {
  pushed = {grid, block, shared};
  return 0;
}
cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, std::size_t* shared, cudaStream_t* stream) {
  *grid = pushed.grid;
  *block = pushed.block;
  *shared = pushed.shared;
  return give(stream, nullptr);
}

cudaError_t cudaLaunchKernel(const void* stub, dim3 grid, dim3 block, void** arguments, std::size_t shared,
                             cudaStream_t /*stream*/) {
  const CUlaunchConfig config{grid.x,          grid.y, grid.z, block.x, block.y, block.z, static_cast<unsigned>(shared),
                              CU_STREAM_LEGACY};
  return noted(driver().cuLaunchKernelEx(&config, function_of(stub), arguments, nullptr));
}
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* at, const void* stub, void** arguments) {
  return cudaLaunchKernel(stub, at->gridDim, at->blockDim, arguments, at->dynamicSmemBytes, at->stream);
}
cudaError_t __cudaGetKernel(const void** kernel, const void* stub) { return give(kernel, stub); }
cudaError_t __cudaLaunchKernel(const void* stub, dim3 grid, dim3 block, void** arguments, std::size_t shared,
                               cudaStream_t stream) {
  return cudaLaunchKernel(stub, grid, block, arguments, shared, stream);
}

cudaError_t cudaMalloc(void** pointer, std::size_t bytes) {
  return noted(driver().cuMemAlloc(reinterpret_cast<CUdeviceptr*>(pointer), bytes));
}
cudaError_t cudaFree(void* pointer) {
  return pointer == nullptr ? cudaSuccess : noted(driver().cuMemFree(reinterpret_cast<CUdeviceptr>(pointer)));
}
cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) { return noted(driver().cuCtxSynchronize()); }

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }
const char* cudaGetErrorString(cudaError_t error) {
  const char* name = nullptr;
  return driver().cuGetErrorName(static_cast<CUresult>(error), &name) == CUDA_SUCCESS ? name : "unknown error";
}

cudaError_t cudaGetDevice(int* device) { return give(device, 0); }
cudaError_t cudaGetDeviceCount(int* count) { return give(count, 1); }
cudaError_t cudaSetDevice(int /*device*/) { return cudaSuccess; }
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int device) {
  return noted(driver().cuDeviceGetAttribute(value, static_cast<CUdevice_attribute>(which), device));
}
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*stub*/) {
  int major = 0;
  int minor = 0;
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0);
  cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, 0);
  return give(attributes, cudaFuncAttributes{.ptxVersion = 10 * major + minor});
}
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* /*stub*/, int /*threads*/,
                                                                   std::size_t /*shared*/, unsigned /*flags*/) {
  return give(blocks, 1);
}
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* stub, int threads,
                                                          std::size_t shared) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, stub, threads, shared, 0);
}

}  // extern "C"

// NOLINTEND(readability-non-const-parameter)
