#include <cuda_runtime.h>

__global__ void tiled(const float* a, const float* b, float* c, int m, int n, int k) {
  __shared__ float left[2][16][16], right[2][16][16];
  const int row = blockIdx.y * 16 + threadIdx.y, col = blockIdx.x * 16 + threadIdx.x;
  float sum = 0;
  for (int start = 0; start < k; start += 16) {
    const int stage = start / 16 % 2;
    left[stage][threadIdx.y][threadIdx.x] = a[row * k + start + threadIdx.x];
    right[stage][threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * n + col];
    __syncthreads();
    for (int i = 0; i < 16; ++i) sum += left[stage][threadIdx.y][i] * right[stage][i][threadIdx.x];
  }
  c[row * n + col] = sum;
}

void sgemm(const float* a, const float* b, float* c, int m, int n, int k) {
  tiled<<<dim3(n / 16, m / 16), dim3(16, 16)>>>(a, b, c, m, n, k);
}
