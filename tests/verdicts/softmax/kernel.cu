#include <cuda_runtime.h>

__global__ void warp_a_row(const float* x, float* y, int cols) {
  x += blockIdx.x * cols;
  y += blockIdx.x * cols;
  float top = -INFINITY;
  for (int i = threadIdx.x; i < cols; i += 32) top = fmaxf(top, x[i]);
  for (int lane = 16; lane > 0; lane /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, lane));
  float sum = 0;
  for (int i = threadIdx.x; i < cols; i += 32) sum += expf(x[i] - top);
  for (int lane = 16; lane > 0; lane /= 2) sum += __shfl_xor_sync(~0u, sum, lane);
  for (int i = threadIdx.x; i < cols; i += 32) y[i] = expf(x[i] - top) / sum;
}

void softmax(const float* x, float* y, int rows, int cols) { warp_a_row<<<rows, 32>>>(x, y, cols); }
