#include <cuda_bf16.h>

__global__ void find(const __nv_bfloat16* x, int* best, int cols) {
  float top = -INFINITY;
  int at = 0;
  for (int i = threadIdx.x; i < cols; i += 32) {
    const float value = x[blockIdx.x * cols + i];
    if (value > top) top = value, at = i;
  }
  for (int lane = 16; lane > 0; lane /= 2) {
    const float other = __shfl_down_sync(~0u, top, lane);
    const int where = __shfl_down_sync(~0u, at, lane);
    if (other > top || (other == top && where < at)) top = other, at = where;
  }
  if (threadIdx.x == 0) best[blockIdx.x] = at;
}

void argmax(const __nv_bfloat16* x, int* best, int rows, int cols) { find<<<rows, 32>>>(x, best, cols); }
