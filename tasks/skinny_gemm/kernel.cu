#include <cuda_fp16.h>
#include <cuda_runtime.h>

constexpr int WARPS_PER_BLOCK = 4;
constexpr int ROWS_PER_WARP = 8;

// Each warp reads one row of w, two halves a lane, and multiplies it with several rows of x.
__global__ void skinny_gemm_kernel(const __half2* x, const __half2* w, __half* y, int m, int n, int pairs) {
  const int col = blockIdx.x * WARPS_PER_BLOCK + threadIdx.y;
  const int top = blockIdx.y * ROWS_PER_WARP;
  if (col >= n) return;

  float sums[ROWS_PER_WARP] = {};
  for (int pair = threadIdx.x; pair < pairs; pair += 32) {
    const float2 weight = __half22float2(w[col * pairs + pair]);
    for (int i = 0; i < ROWS_PER_WARP; ++i) {
      const float2 value = __half22float2(x[min(top + i, m - 1) * pairs + pair]);
      sums[i] += weight.x * value.x;
      sums[i] += weight.y * value.y;
    }
  }

  for (int i = 0; i < ROWS_PER_WARP; ++i) {
    for (int offset = 16; offset > 0; offset /= 2) sums[i] += __shfl_down_sync(0xffffffff, sums[i], offset);
    if (threadIdx.x == 0 && top + i < m) y[(top + i) * n + col] = __float2half(sums[i]);
  }
}

void skinny_gemm(const __half* x, const __half* w, __half* y, int m, int n, int k, cudaStream_t stream) {
  const dim3 grid((n + WARPS_PER_BLOCK - 1) / WARPS_PER_BLOCK, (m + ROWS_PER_WARP - 1) / ROWS_PER_WARP);
  const dim3 block(32, WARPS_PER_BLOCK);
  skinny_gemm_kernel<<<grid, block, 0, stream>>>((const __half2*)x, (const __half2*)w, y, m, n, k / 2);
}
