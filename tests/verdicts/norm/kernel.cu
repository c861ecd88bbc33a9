#include <cuda_runtime.h>

__device__ double mean_of(double value) {
  for (int lane = 16; lane > 0; lane /= 2) value += __shfl_xor_sync(~0u, value, lane);
  return value / 32;
}

__global__ void standardise(const double* x, double* y) {
  const double value = x[blockIdx.x * 32 + threadIdx.x];
  const double centred = value - mean_of(value);
  const double variance = mean_of(centred * centred);
  y[blockIdx.x * 32 + threadIdx.x] = centred * rsqrt(variance + 1e-5);
}

void normalise(const double* x, double* y, int rows) { standardise<<<rows, 32>>>(x, y); }
