#include <cuda_runtime.h>

__device__ float warp_sum(float value) {
  for (int lane = 16; lane > 0; lane /= 2) value += __shfl_down_sync(0xffffffff, value, lane);
  return value;
}

__global__ void by_shuffles(const float* x, float* total, int n) {
  __shared__ float of_warp[32];
  const int t = threadIdx.x;
  float own = 0;
  for (int i = t; i < n; i += 256) own += x[i];
  own = warp_sum(own);
  if (t % 32 == 0) of_warp[t / 32] = own;
  __syncthreads();
  if (t >= 32) return;
  own = warp_sum(t < 8 ? of_warp[t] : 0.0f);
  if (t == 0) *total = own;
}

void sum(const float* x, float*, float* total, int n, cudaStream_t stream) {
  by_shuffles<<<1, 256, 0, stream>>>(x, total, n);
}
