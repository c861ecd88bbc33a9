#include <cuda_fp16.h>
#include <cuda_runtime.h>

constexpr int WARPS_PER_BLOCK = 4;

// Each warp sums one row.
__global__ void gemv_kernel(const __half* w, const __half* x, __half* y, int rows, int cols) {
  const int row = blockIdx.x * WARPS_PER_BLOCK + threadIdx.y;
  if (row >= rows) return;
  const __half* weights = w + (size_t)row * cols;

  float sum = 0.0f;
  for (int col = threadIdx.x; col < cols; col += 32) sum += __half2float(weights[col]) * __half2float(x[col]);
  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(0xffffffff, sum, offset);
  if (threadIdx.x == 0) y[row] = __float2half(sum);
}

void gemv(const __half* w, const __half* x, __half* y, int rows, int cols, cudaStream_t stream) {
  const int blocks = (rows + WARPS_PER_BLOCK - 1) / WARPS_PER_BLOCK;
  gemv_kernel<<<blocks, dim3(32, WARPS_PER_BLOCK), 0, stream>>>(w, x, y, rows, cols);
}
