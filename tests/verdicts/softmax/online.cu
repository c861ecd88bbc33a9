#include <cuda_runtime.h>
#include <float.h>

struct Running {
  float top, sum;
};

__device__ Running merged(Running a, Running b) {
  const float top = fmaxf(a.top, b.top);
  return {top, a.sum * __expf(a.top - top) + b.sum * __expf(b.top - top)};
}

// Keeps its part of the row in a local array.
__global__ void online(const float* x, float* y, int cols) {
  float kept[128];
  Running own{-FLT_MAX, 0};
  for (int i = threadIdx.x; i < cols; i += 32) own = merged(own, {kept[i / 32] = x[blockIdx.x * cols + i], 1});
  for (int lane = 1; lane < 32; lane *= 2) {
    own = merged(own, {__shfl_xor_sync(~0u, own.top, lane), __shfl_xor_sync(~0u, own.sum, lane)});
  }
  for (int i = threadIdx.x; i < cols; i += 32) y[blockIdx.x * cols + i] = __expf(kept[i / 32] - own.top) / own.sum;
}

void softmax(const float* x, float* y, int rows, int cols) { online<<<rows, 32>>>(x, y, cols); }
