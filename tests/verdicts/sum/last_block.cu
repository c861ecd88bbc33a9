#include <cuda_runtime.h>

__device__ unsigned finished;

// The block that finishes last adds up what all have left.
__global__ void last_one_adds(const float* x, float* partials, float* total, int n) {
  float own = 0;
  for (int i = blockIdx.x * 32 + threadIdx.x; i < n; i += gridDim.x * 32) own += x[i];
  for (int lane = 1; lane < 32; lane *= 2) own += __shfl_xor_sync(~0u, own, lane);
  if (threadIdx.x != 0) return;
  partials[blockIdx.x] = own;
  __threadfence();  // Publish.
  if (atomicInc(&finished, gridDim.x - 1) != gridDim.x - 1) return;
  __threadfence();
  own = 0;
  for (int block = 0; block < gridDim.x; ++block) own += partials[block];
  *total = own;
}

void sum(const float* x, float* partials, float* total, int n, cudaStream_t stream) {
  last_one_adds<<<min(n / 256 + 1, 64), 32, 0, stream>>>(x, partials, total, n);
}
