#include <cuda_runtime.h>

constexpr int BLOCK_SIZE = 128;

__global__ void saxpy_kernel(const float* x, float* y, int n, float alpha) {
  const int i = blockIdx.x * BLOCK_SIZE + threadIdx.x;
  if (i < n) y[i] += alpha * x[i];
}

void saxpy(const float* x, float* y, int n, float alpha, cudaStream_t stream) {
  saxpy_kernel<<<(n + BLOCK_SIZE - 1) / BLOCK_SIZE, BLOCK_SIZE, 0, stream>>>(x, y, n, alpha);
}
