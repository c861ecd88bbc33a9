#include <cuda_runtime.h>

constexpr int BLOCK_SIZE = 256;

__global__ void bias_gelu_kernel(const float* x, const float* bias, float* y, int count, int cols) {
  const int i = blockIdx.x * BLOCK_SIZE + threadIdx.x;
  if (i >= count) return;
  const float v = x[i] + bias[i % cols];
  y[i] = 0.5f * v * (1.0f + tanhf(0.7978845608f * (v + 0.044715f * v * v * v)));
}

void bias_gelu(const float* x, const float* bias, float* y, int rows, int cols, cudaStream_t stream) {
  const int count = rows * cols;
  bias_gelu_kernel<<<(count + BLOCK_SIZE - 1) / BLOCK_SIZE, BLOCK_SIZE, 0, stream>>>(x, bias, y, count, cols);
}
