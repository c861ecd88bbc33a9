#include <cuda_runtime.h>

constexpr int BLOCK_SIZE = 256;
constexpr int ITEMS_PER_THREAD = 4;

// Each block sums its part of the vector by a tree in shared memory, then adds that to the total.
__global__ void reduce_sum_kernel(const float* x, float* sum, int n) {
  __shared__ float partial[BLOCK_SIZE];
  const int first = blockIdx.x * BLOCK_SIZE * ITEMS_PER_THREAD + threadIdx.x;

  float own = 0.0f;
  for (int item = 0; item < ITEMS_PER_THREAD; ++item) {
    const int i = first + item * BLOCK_SIZE;
    if (i < n) own += x[i];
  }
  partial[threadIdx.x] = own;
  __syncthreads();

  for (int stride = BLOCK_SIZE / 2; stride > 0; stride /= 2) {
    if (threadIdx.x < stride) partial[threadIdx.x] += partial[threadIdx.x + stride];
    __syncthreads();
  }
  if (threadIdx.x == 0) atomicAdd(sum, partial[0]);
}

void reduce_sum(const float* x, float* sum, int n, cudaStream_t stream) {
  const int per_block = BLOCK_SIZE * ITEMS_PER_THREAD;
  cudaMemsetAsync(sum, 0, sizeof(float), stream);
  reduce_sum_kernel<<<(n + per_block - 1) / per_block, BLOCK_SIZE, 0, stream>>>(x, sum, n);
}
