#include <cuda_bf16.h>
#include <cuda_runtime.h>

using bf16 = __nv_bfloat16;

constexpr int BLOCK_SIZE = 256;

// One block for each row: the sum of squares, then the result.
__global__ void rmsnorm_kernel(const bf16* x, const bf16* weight, bf16* y, int cols, float eps) {
  __shared__ float parts[BLOCK_SIZE / 32];
  const bf16* in = x + (size_t)blockIdx.x * cols;
  bf16* out = y + (size_t)blockIdx.x * cols;

  float squares = 0.0f;
  for (int i = threadIdx.x; i < cols; i += BLOCK_SIZE) {
    const float value = __bfloat162float(in[i]);
    squares += value * value;
  }
  for (int offset = 16; offset > 0; offset /= 2) squares += __shfl_xor_sync(0xffffffff, squares, offset);
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = squares;
  __syncthreads();

  float total = 0.0f;
  for (int warp = 0; warp < BLOCK_SIZE / 32; ++warp) total += parts[warp];
  const float scale = rsqrtf(total / cols + eps);
  for (int i = threadIdx.x; i < cols; i += BLOCK_SIZE) {
    out[i] = __float2bfloat16(__bfloat162float(in[i]) * scale * __bfloat162float(weight[i]));
  }
}

void rmsnorm(const bf16* x, const bf16* weight, bf16* y, int rows, int cols, float eps, cudaStream_t stream) {
  rmsnorm_kernel<<<rows, BLOCK_SIZE, 0, stream>>>(x, weight, y, cols, eps);
}
