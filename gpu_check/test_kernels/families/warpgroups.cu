// Needs sm_90a.
#include "family.cuh"

// A matrix of 8 x 8 tiles of halves, each 128 B, with no swizzle.
__device__ unsigned long long descriptor(const void* matrix) {
  constexpr unsigned long long along_k = 128, along_rows = 256;
  return (shared_address(matrix) & 0x3ffff) >> 4 | along_k >> 4 << 16 | along_rows >> 4 << 32;
}

__global__ void warpgroups(const unsigned* x, unsigned* exact, float* close) {
  Thread t(x, exact, close);
  __shared__ alignas(128) unsigned a[2 * BLOCK], b[BLOCK];
  a[threadIdx.x] = moderate(t.a);
  a[BLOCK + threadIdx.x] = moderate(t.b);
  b[threadIdx.x] = moderate(t.c);
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  float d[4] = {0, 1, -100, 0.001f};
  asm volatile(
      "wgmma.fence.sync.aligned;\n"
      "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%1,%2,%3}, %4, %5, 1, 1, 1, 0, 0;\n"
      "wgmma.commit_group.sync.aligned;\n"
      "wgmma.wait_group.sync.aligned 0;"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "l"(descriptor(a)), "l"(descriptor(b + threadIdx.x / 128 * 64))
      : "memory");
  for (const float sum : d) t.put(sum);
}

void run(const unsigned* x, unsigned* exact, float* close, cudaStream_t stream) {
  warpgroups<<<THREADS / BLOCK, BLOCK, 0, stream>>>(x, exact, close);
}
