#include <cuda_runtime.h>

__global__ void count(const int* keys, unsigned* counts, int n) {
  __shared__ unsigned bins[64];
  bins[threadIdx.x] = 0;
  __syncthreads();  // Cleared.
  for (int i = threadIdx.x; i < n; i += 64) atomicAdd(&bins[keys[i]], 1);
  __syncthreads();
  counts[threadIdx.x] = bins[threadIdx.x];
}

void histogram(const int* keys, unsigned* counts, int n) { count<<<1, 64>>>(keys, counts, n); }
