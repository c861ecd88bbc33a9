#include <cuda_runtime.h>

constexpr int BLOCK_SIZE = 256;

__device__ float block_sum(float value) {
  __shared__ float partial[BLOCK_SIZE];
  partial[threadIdx.x] = value;
  __syncthreads();
  for (int stride = BLOCK_SIZE / 2; stride > 0; stride /= 2) {
    if (threadIdx.x < stride) partial[threadIdx.x] += partial[threadIdx.x + stride];
    __syncthreads();
  }
  const float total = partial[0];
  __syncthreads();
  return total;
}

// One block for each row: the mean, the variance, then the result.
__global__ void layernorm_kernel(const float* x, const float* gamma, const float* beta, float* y, int cols, float eps) {
  const float* in = x + (size_t)blockIdx.x * cols;
  float* out = y + (size_t)blockIdx.x * cols;

  float sum = 0.0f;
  for (int i = threadIdx.x; i < cols; i += BLOCK_SIZE) sum += in[i];
  const float mean = block_sum(sum) / cols;

  float squares = 0.0f;
  for (int i = threadIdx.x; i < cols; i += BLOCK_SIZE) squares += (in[i] - mean) * (in[i] - mean);
  const float scale = rsqrtf(block_sum(squares) / cols + eps);

  for (int i = threadIdx.x; i < cols; i += BLOCK_SIZE) out[i] = (in[i] - mean) * scale * gamma[i] + beta[i];
}

void layernorm(const float* x, const float* gamma, const float* beta, float* y, int rows, int cols, float eps,
               cudaStream_t stream) {
  layernorm_kernel<<<rows, BLOCK_SIZE, 0, stream>>>(x, gamma, beta, y, cols, eps);
}
