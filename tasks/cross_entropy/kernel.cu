#include <cuda_bf16.h>
#include <cuda_runtime.h>

using bf16 = __nv_bfloat16;

constexpr int BLOCK_SIZE = 512;

// Every thread gets the result.
template <class Join>
__device__ float block_reduce(float value, Join join) {
  __shared__ float parts[BLOCK_SIZE / 32];
  for (int offset = 16; offset > 0; offset /= 2) value = join(value, __shfl_xor_sync(0xffffffff, value, offset));
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = value;
  __syncthreads();
  value = parts[0];
  for (int warp = 1; warp < BLOCK_SIZE / 32; ++warp) value = join(value, parts[warp]);
  __syncthreads();
  return value;
}

// One block for each row: the maximum, then the sum of exponentials.
__global__ void cross_entropy_kernel(const bf16* logits, const int* target, float* loss, int vocab) {
  const bf16* row = logits + (size_t)blockIdx.x * vocab;

  float largest = -INFINITY;
  for (int i = threadIdx.x; i < vocab; i += BLOCK_SIZE) largest = fmaxf(largest, __bfloat162float(row[i]));
  largest = block_reduce(largest, [](float a, float b) { return fmaxf(a, b); });

  float sum = 0.0f;
  for (int i = threadIdx.x; i < vocab; i += BLOCK_SIZE) sum += expf(__bfloat162float(row[i]) - largest);
  sum = block_reduce(sum, [](float a, float b) { return a + b; });

  if (threadIdx.x == 0) loss[blockIdx.x] = logf(sum) + (largest - __bfloat162float(row[target[blockIdx.x]]));
}

void cross_entropy(const bf16* logits, const int* target, float* loss, int rows, int vocab, cudaStream_t stream) {
  cross_entropy_kernel<<<rows, BLOCK_SIZE, 0, stream>>>(logits, target, loss, vocab);
}
