#include <cuda_fp16.h>
#include <cuda_runtime.h>

constexpr int ROWS_PER_BLOCK = 4;

// One warp for each row: the sum, then the result.
__global__ void softmax_backward_kernel(const half* y, const half* dy, half* dx, int rows, int cols) {
  const int row = blockIdx.x * ROWS_PER_BLOCK + threadIdx.y;
  if (row >= rows) return;
  y += (size_t)row * cols;
  dy += (size_t)row * cols;
  dx += (size_t)row * cols;

  float sum = 0.0f;
  for (int i = threadIdx.x; i < cols; i += 32) sum += __half2float(y[i]) * __half2float(dy[i]);
  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_xor_sync(0xffffffff, sum, offset);
  for (int i = threadIdx.x; i < cols; i += 32) dx[i] = __float2half(__half2float(y[i]) * (__half2float(dy[i]) - sum));
}

void softmax_backward(const half* y, const half* dy, half* dx, int rows, int cols, cudaStream_t stream) {
  softmax_backward_kernel<<<(rows + ROWS_PER_BLOCK - 1) / ROWS_PER_BLOCK, dim3(32, ROWS_PER_BLOCK), 0, stream>>>(
      y, dy, dx, rows, cols);
}
