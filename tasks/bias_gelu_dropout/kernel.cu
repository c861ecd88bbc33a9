#include <cuda_runtime.h>

constexpr int BLOCK_SIZE = 256;

__global__ void bias_gelu_kernel(const float* x, const float* bias, float* hidden, int count, int cols) {
  const int i = blockIdx.x * BLOCK_SIZE + threadIdx.x;
  if (i >= count) return;
  const float h = x[i] + bias[i % cols];
  hidden[i] = 0.5f * h * (1.0f + tanhf(0.7978845608f * (h + 0.044715f * h * h * h)));
}

__global__ void dropout_kernel(float* hidden, const bool* keep, int count, float scale) {
  const int i = blockIdx.x * BLOCK_SIZE + threadIdx.x;
  if (i < count) hidden[i] *= keep[i] ? scale : 0.0f;
}

__global__ void add_kernel(const float* hidden, const float* residual, float* y, int count) {
  const int i = blockIdx.x * BLOCK_SIZE + threadIdx.x;
  if (i < count) y[i] = hidden[i] + residual[i];
}

void bias_gelu_dropout(const float* x, const float* bias, const bool* keep, const float* residual, float* hidden,
                       float* y, int rows, int cols, float rate, cudaStream_t stream) {
  const int count = rows * cols;
  const int blocks = (count + BLOCK_SIZE - 1) / BLOCK_SIZE;
  bias_gelu_kernel<<<blocks, BLOCK_SIZE, 0, stream>>>(x, bias, hidden, count, cols);
  dropout_kernel<<<blocks, BLOCK_SIZE, 0, stream>>>(hidden, keep, count, 1.0f / (1.0f - rate));
  add_kernel<<<blocks, BLOCK_SIZE, 0, stream>>>(hidden, residual, y, count);
}
