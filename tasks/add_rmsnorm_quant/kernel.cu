#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>

using bf16 = __nv_bfloat16;

constexpr int BLOCK_SIZE = 256;
constexpr float FP8_MAX = 448.0f;

// Every thread gets the result. A kernel may call it once.
template <class Join>
__device__ float block_reduce(float value, Join join) {
  __shared__ float parts[BLOCK_SIZE / 32];
  for (int offset = 16; offset > 0; offset /= 2) value = join(value, __shfl_xor_sync(0xffffffff, value, offset));
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = value;
  __syncthreads();
  value = parts[0];
  for (int warp = 1; warp < BLOCK_SIZE / 32; ++warp) value = join(value, parts[warp]);
  return value;
}

// In all three kernels, a block takes one row.
__global__ void add_kernel(const bf16* x, bf16* residual, int cols) {
  const size_t first = (size_t)blockIdx.x * cols;
  for (int i = threadIdx.x; i < cols; i += BLOCK_SIZE) residual[first + i] = __hadd(residual[first + i], x[first + i]);
}

__global__ void rmsnorm_kernel(const bf16* residual, const bf16* weight, bf16* normed, int cols, float eps) {
  const bf16* in = residual + (size_t)blockIdx.x * cols;
  bf16* out = normed + (size_t)blockIdx.x * cols;
  float squares = 0.0f;
  for (int i = threadIdx.x; i < cols; i += BLOCK_SIZE) {
    const float value = __bfloat162float(in[i]);
    squares += value * value;
  }
  const float factor = rsqrtf(block_reduce(squares, [](float a, float b) { return a + b; }) / cols + eps);
  for (int i = threadIdx.x; i < cols; i += BLOCK_SIZE) {
    out[i] = __float2bfloat16(__bfloat162float(in[i]) * factor * __bfloat162float(weight[i]));
  }
}

__global__ void quantize_kernel(const bf16* normed, __nv_fp8_e4m3* y, float* scale, int cols) {
  const bf16* in = normed + (size_t)blockIdx.x * cols;
  __nv_fp8_e4m3* out = y + (size_t)blockIdx.x * cols;
  float largest = 1e-4f;
  for (int i = threadIdx.x; i < cols; i += BLOCK_SIZE) largest = fmaxf(largest, fabsf(__bfloat162float(in[i])));
  largest = block_reduce(largest, [](float a, float b) { return fmaxf(a, b); });
  if (threadIdx.x == 0) scale[blockIdx.x] = largest / FP8_MAX;
  const float factor = FP8_MAX / largest;
  for (int i = threadIdx.x; i < cols; i += BLOCK_SIZE) out[i] = __nv_fp8_e4m3(__bfloat162float(in[i]) * factor);
}

void add_rmsnorm_quant(const bf16* x, bf16* residual, const bf16* weight, bf16* normed, __nv_fp8_e4m3* y, float* scale,
                       int rows, int cols, float eps, cudaStream_t stream) {
  add_kernel<<<rows, BLOCK_SIZE, 0, stream>>>(x, residual, cols);
  rmsnorm_kernel<<<rows, BLOCK_SIZE, 0, stream>>>(residual, weight, normed, cols, eps);
  quantize_kernel<<<rows, BLOCK_SIZE, 0, stream>>>(normed, y, scale, cols);
}
