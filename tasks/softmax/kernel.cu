#include <cuda_runtime.h>
#include <math.h>

constexpr int BLOCK_SIZE = 256;

// One block for each row: find the maximum, sum the exponentials, then normalise.
__global__ void softmax_kernel(const float* x, float* y, int cols) {
  __shared__ float partial[BLOCK_SIZE];
  const int tid = threadIdx.x;
  const float* in = x + (size_t)blockIdx.x * cols;
  float* out = y + (size_t)blockIdx.x * cols;

  float row_max = -INFINITY;
  for (int i = tid; i < cols; i += BLOCK_SIZE) row_max = fmaxf(row_max, in[i]);
  partial[tid] = row_max;
  __syncthreads();
  for (int stride = BLOCK_SIZE / 2; stride > 0; stride /= 2) {
    if (tid < stride) partial[tid] = fmaxf(partial[tid], partial[tid + stride]);
    __syncthreads();
  }
  row_max = partial[0];
  __syncthreads();

  float sum = 0.0f;
  for (int i = tid; i < cols; i += BLOCK_SIZE) sum += expf(in[i] - row_max);
  partial[tid] = sum;
  __syncthreads();
  for (int stride = BLOCK_SIZE / 2; stride > 0; stride /= 2) {
    if (tid < stride) partial[tid] += partial[tid + stride];
    __syncthreads();
  }

  const float scale = 1.0f / partial[0];
  for (int i = tid; i < cols; i += BLOCK_SIZE) out[i] = expf(in[i] - row_max) * scale;
}

void softmax(const float* x, float* y, int rows, int cols, cudaStream_t stream) {
  softmax_kernel<<<rows, BLOCK_SIZE, 0, stream>>>(x, y, cols);
}
