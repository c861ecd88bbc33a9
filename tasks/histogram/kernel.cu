#include <cuda_runtime.h>

#define BINS 256
#define BLOCK_SIZE 256
#define MAX_BLOCKS 1024

// Each block counts into its own histogram in shared memory, then adds that to the result.
__global__ void histogram_kernel(const unsigned char* data, unsigned* counts, int n) {
  __shared__ unsigned own[BINS];
  for (int bin = threadIdx.x; bin < BINS; bin += BLOCK_SIZE) own[bin] = 0;
  __syncthreads();

  for (int i = blockIdx.x * BLOCK_SIZE + threadIdx.x; i < n; i += gridDim.x * BLOCK_SIZE) atomicAdd(&own[data[i]], 1u);
  __syncthreads();

  for (int bin = threadIdx.x; bin < BINS; bin += BLOCK_SIZE) atomicAdd(&counts[bin], own[bin]);
}

void histogram(const unsigned char* data, unsigned* counts, int n, cudaStream_t stream) {
  const int blocks = min((n + BLOCK_SIZE - 1) / BLOCK_SIZE, MAX_BLOCKS);
  cudaMemsetAsync(counts, 0, BINS * sizeof(unsigned), stream);
  histogram_kernel<<<blocks, BLOCK_SIZE, 0, stream>>>(data, counts, n);
}
