#include <cuda_runtime.h>

__global__ void tree(const float* x, float* total, int n) {
  __shared__ float part[128];
  const int t = threadIdx.x;
  const int i = blockIdx.x * 128 + t;
  part[t] = i < n ? x[i] : 0.0f;
  __syncthreads();  // Loaded.
  for (int step = 64; step > 0; step /= 2) {
    if (t < step) part[t] += part[t + step];
    __syncthreads();  // Halved.
  }
  if (t == 0) atomicAdd(total, part[0]);
}

void sum(const float* x, float*, float* total, int n, cudaStream_t stream) {
  cudaMemsetAsync(total, 0, sizeof(float), stream);
  tree<<<(n + 127) / 128, 128, 0, stream>>>(x, total, n);
}
