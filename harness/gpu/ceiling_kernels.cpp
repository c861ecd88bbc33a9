#include "harness/gpu/ceiling_kernels.hpp"

#include <fmt/core.h>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/nvrtc.hpp"

namespace warpsmith::gpu {
namespace {

constexpr const char* common_source = R"(
#define KERNEL extern "C" __global__ __launch_bounds__(THREADS) void
typedef unsigned long long Count;
__device__ unsigned thread_number() { return blockIdx.x * THREADS + threadIdx.x; }
)";

// Results go to `sink`, so that the compiler must compute them.
constexpr const char* plain_source = R"(
template <class Real>
__device__ void multiply_and_add(Real* sink, unsigned iterations) {
  constexpr int chains = 8;
  const Real scale = Real(1) / Real(iterations + 1);
  Real x[chains];
#pragma unroll
  for (int c = 0; c < chains; ++c) x[c] = Real(threadIdx.x + c);
#pragma unroll 1
  for (unsigned i = 0; i < iterations; ++i) {
#pragma unroll
    for (int k = 0; k < FUSED; ++k) x[k % chains] = fma(x[k % chains], scale, Real(0.5));
  }
#pragma unroll
  for (int c = 1; c < chains; ++c) x[0] += x[c];
  sink[thread_number()] = x[0];
}
KERNEL fp32_rate(float* sink, Count iterations) { multiply_and_add(sink, iterations); }
KERNEL fp64_rate(double* sink, Count iterations) { multiply_and_add(sink, iterations); }

// `vectors` is a multiple of LOADS times the threads of the grid.
KERNEL copy(uint4* to, const uint4* from, Count vectors, Count iterations) {
  for (Count i = 0; i < iterations; ++i) {
    for (Count at = blockIdx.x * THREADS * LOADS + threadIdx.x; at < vectors; at += gridDim.x * THREADS * LOADS) {
      uint4 held[LOADS];
#pragma unroll
      for (int k = 0; k < LOADS; ++k) held[k] = from[at + k * THREADS];
#pragma unroll
      for (int k = 0; k < LOADS; ++k) to[at + k * THREADS] = held[k];
    }
  }
}

KERNEL reread(unsigned* sink, const uint4* from, Count index_mask, Count iterations) {
  unsigned sum = 0;
  unsigned at = blockIdx.x * THREADS * LOADS + threadIdx.x;
  for (unsigned i = 0; i < unsigned(iterations); ++i, at += gridDim.x * THREADS * LOADS) {
#pragma unroll
    for (int k = 0; k < LOADS; ++k) {
      const uint4 v = __ldcg(from + ((at + k * THREADS) & unsigned(index_mask)));
      sum += v.x ^ v.y ^ v.z ^ v.w;
    }
  }
  sink[thread_number()] = sum;
}

// `links` is a power of two, so an odd stride visits them all. It is too long for a prefetch to help.
KERNEL link_ring(char* ring, Count links) {
  for (Count at = thread_number(); at < links; at += gridDim.x * THREADS) {
    *(Count*)(ring + at * LINK) = Count(ring + ((at + 17) & (links - 1)) * LINK);
  }
}
#define CHASE(name, load)                                    \
  KERNEL name(Count* sink, Count ring, Count iterations) {   \
    _Pragma("unroll 16")                                     \
    for (unsigned i = 0; i < unsigned(iterations); ++i) ring = load((const Count*)ring); \
    *sink = ring;                                            \
  }
CHASE(chase_l1, __ldca)
CHASE(chase_l2, __ldcg)

KERNEL nothing() {}
)";

constexpr const char* mma_source = R"(
KERNEL tensor_rate(float* sink, Count iterations) {
  constexpr int tiles = 4;
  const unsigned a = 0x2c002c00 + threadIdx.x, b = 0x2c00ac00 + threadIdx.x;
  float d[tiles][4];
#pragma unroll
  for (int k = 0; k < 4 * tiles; ++k) d[k / 4][k % 4] = k;
  for (unsigned i = 0; i < unsigned(iterations); ++i) {
#pragma unroll
    for (int k = 0; k < PRODUCTS; ++k) {
      float* t = d[k % tiles];
      asm volatile(
#if __CUDA_ARCH__ >= 800
          "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4,%4,%4}, {%5,%5}, {%0,%1,%2,%3};"
#else
          "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4}, {%5}, {%0,%1,%2,%3};"
#endif
          : "+f"(t[0]), "+f"(t[1]), "+f"(t[2]), "+f"(t[3]) : "r"(a), "r"(b));
    }
  }
  float sum = 0;
#pragma unroll
  for (int k = 0; k < 4 * tiles; ++k) sum += d[k / 4][k % 4];
  sink[thread_number()] = sum;
}
)";

// On Hopper `mma.sync` falls well short of the tensor cores' rate. B is 16 by 2 core matrices of 128 bytes.
constexpr const char* wgmma_source = R"(
KERNEL tensor_rate(float* sink, Count iterations) {
  __shared__ __align__(128) unsigned b[1024];
  for (int k = threadIdx.x; k < 1024; k += THREADS) b[k] = 0x2c00ac00 + k % 256;
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  const Count descriptor = (__cvta_generic_to_shared(b) & 0x3ffff) >> 4 | Count(128 >> 4) << 16 | Count(256 >> 4) << 32;
  const unsigned a = 0x2c002c00 + threadIdx.x;
  float d[64] = {};
  for (unsigned i = 0; i < unsigned(iterations); ++i) {
    asm volatile("wgmma.fence.sync.aligned;" : ACCUMULATORS :: "memory");
#pragma unroll
    for (int k = 0; k < PRODUCTS; ++k) {
      asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {" PLACES "}, {%64,%65,%66,%67}, %68, 1, 1, 1, 0;"
                   : ACCUMULATORS : "r"(a), "r"(a + 1), "r"(a + 2), "r"(a + 3), "l"(descriptor));
    }
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" : ACCUMULATORS :: "memory");
  }
  float sum = 0;
#pragma unroll
  for (int k = 0; k < 64; ++k) sum += d[k];
  sink[thread_number()] = sum;
}
)";

constexpr int products_per_iteration = 16;

bool has_wgmma(const DeviceSpec& spec) { return spec.compute_capability == 90; }

std::string wgmma_operands() {
  std::vector<std::string> accumulators;
  std::vector<std::string> places;
  for (int k = 0; k < 64; ++k) {
    accumulators.push_back(fmt::format("\"+f\"(d[{}])", k));
    places.push_back(fmt::format("%{}", k));
  }
  return fmt::format("#define ACCUMULATORS {}\n#define PLACES \"{}\"\n", join(accumulators, ","), join(places, ","));
}

std::string compile(const DeviceSpec& spec, const std::string& source) {
  const NvrtcOutput output = run_nvrtc({
      .source = common_source + source,
      .file_name = "ceilings.cu",
      .options = {"-arch=" + spec.architecture(), "-lineinfo", fmt::format("-DTHREADS={}", ceiling_block_threads),
                  fmt::format("-DFUSED={}", fused_operations_per_iteration), fmt::format("-DLOADS={}", loads_in_flight),
                  fmt::format("-DLINK={}", ring_link_bytes), fmt::format("-DPRODUCTS={}", products_per_iteration)},
  });
  if (!output.succeeded) {
    throw EnvironmentError(
        fmt::format("the CUDA toolkit cannot compile for the {} ({}); set CUDA_HOME to one that supports it\n{}",
                    spec.name, spec.architecture(), trim(output.log)));
  }
  return output.cubin;
}

}  // namespace

std::string compile_plain_kernels(const DeviceSpec& spec) { return compile(spec, plain_source); }

std::string compile_tensor_kernel(const DeviceSpec& spec) {
  return compile(spec, has_wgmma(spec) ? wgmma_operands() + wgmma_source : mma_source);
}

double tensor_flops_per_thread_iteration(const DeviceSpec& spec) {
  const int depth = spec.compute_capability >= 80 ? 16 : 8;
  const int outputs_per_thread = has_wgmma(spec) ? 64 : 4;
  return 2.0 * depth * outputs_per_thread * products_per_iteration;
}

}  // namespace warpsmith::gpu
