#include <cuda_pipeline.h>

__global__ void pipelined(const float* a, const float* b, float* c, int n, int k) {
  __shared__ float tiles[2][2][256];
  const int t = threadIdx.x, y = t / 16, x = t % 16;
  a += (blockIdx.y * 16 + y) * k + x;
  b += y * n + blockIdx.x * 16 + x;
  const auto fetch = [&](int step) {
    if (step * 16 < k) {
      __pipeline_memcpy_async(&tiles[step % 2][0][t], a + step * 16, 4);
      __pipeline_memcpy_async(&tiles[step % 2][1][t], b + step * 16 * n, 4);
    }
    __pipeline_commit();
  };
  float sum = 0;
  fetch(0);
  for (int step = 0; step * 16 < k; ++step) {
    fetch(step + 1);
    __pipeline_wait_prior(1);
    __syncthreads();  // Landed.
    for (int i = 0; i < 16; ++i) sum += tiles[step % 2][0][y * 16 + i] * tiles[step % 2][1][i * 16 + x];
    __syncthreads();  // Used.
  }
  c[(blockIdx.y * 16 + y) * n + blockIdx.x * 16 + x] = sum;
}

void sgemm(const float* a, const float* b, float* c, int m, int n, int k) {
  pipelined<<<dim3(n / 16, m / 16), 256>>>(a, b, c, n, k);
}
