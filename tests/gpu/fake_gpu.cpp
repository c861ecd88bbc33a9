#include "tests/gpu/fake_gpu.hpp"

#include <cstdlib>
#include <map>

#include "harness/base/error.hpp"
#include "harness/base/shared_library.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/nvrtc.hpp"

namespace warpsmith {
namespace {

constexpr const char* kernels = R"(
extern "C" {
__device__ int total = 5;
__global__ void add_to_total(int amount) { atomicAdd(&total, amount); }
__global__ void scale(float* x, float factor) { x[threadIdx.x] *= factor; }
__global__ void poke(float* x, long long index) { x[index] = 1; }
__global__ void copy_bytes(char* to, const char* from) { to[threadIdx.x] = from[threadIdx.x]; }
__global__ void cluster_size(int* blocks) { asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(*blocks)); }
__global__ void spin(volatile float* x) { while (*x >= 0) {} }
__global__ void work(float* x, int steps) {
  float value = x[threadIdx.x];
#pragma unroll 1
  for (int i = 0; i < steps; ++i) value = value * 0.5f + 1;
  x[threadIdx.x] = value;
}
__global__ void use_shared(float* x, int last) {
  extern __shared__ float shared[];
  shared[last - threadIdx.x] = threadIdx.x;
  __syncthreads();
  x[threadIdx.x] = shared[last - 31 + threadIdx.x];
}
}
)";

const DeviceCode& test_code() {
  static const DeviceCode code{.cubin = run_nvrtc({.source = kernels, .options = {"-arch=sm_90a", "-lineinfo"}}).cubin};
  return code;
}

}  // namespace

FakeGpu::FakeGpu() {
  // The loader has read LD_LIBRARY_PATH already, but finds a library that is loaded by its bare name.
  const SharedLibrary monitor(FAKE_DRIVER_FOLDER "/libnvidia-ml.so.1");
  const SharedLibrary runtime(FAKE_DRIVER_FOLDER "/libcudart.so");
  setenv("LD_LIBRARY_PATH", FAKE_DRIVER_FOLDER, 1);
  replace_worker();
}

FakeGpu::~FakeGpu() {
  for (const std::string& name : injected_) unsetenv(name.c_str());
}

void FakeGpu::inject(const std::string& name, const std::string& value) {
  setenv(injected_.emplace_back("WARPSMITH_TEST_" + name).c_str(), value.c_str(), 1);
}

void FakeGpu::replace_worker() {
  module_.reset();
  gpu_.reset();
  SharedLibrary(FAKE_DRIVER_FOLDER "/libcuda.so.1").get<void()>("warpsmith_reset_fake_driver")();
}

fake::Hooks& FakeGpu::hooks() {
  return *SharedLibrary(FAKE_DRIVER_FOLDER "/libcuda.so.1").get<fake::Hooks*()>("warpsmith_fake_hooks")();
}

Gpu& FakeGpu::gpu() {
  if (!gpu_) gpu_ = open_gpu(0);
  return *gpu_;
}

Module& FakeGpu::module() {
  if (!module_) module_ = gpu().load(test_code());
  return *module_;
}

const KernelInfo& FakeGpu::kernel_named(const std::string& name) {
  static std::map<std::string, KernelInfo> known;
  return known.try_emplace(name, KernelInfo{.symbol = name, .name = name}).first->second;
}

Finding FakeGpu::finding_of(const Launch& launch) {
  try {
    gpu().launch(launch);
    return {Verdict::correct};
  } catch (const Rejection& rejection) {
    return rejection.finding;
  }
}

std::string FakeGpu::trouble_with(const std::function<void()>& action) {
  try {
    action();
    return {};
  } catch (const EnvironmentError& error) {
    return error.what();
  }
}

std::string FakeGpu::warnings() { return join(gpu().take_warnings(), "\n"); }

}  // namespace warpsmith
