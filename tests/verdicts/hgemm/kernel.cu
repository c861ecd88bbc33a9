#include <cuda_fp16.h>

__global__ void plain(const half* a, const half* b, half* c, int k) {
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += float(a[blockIdx.x * k + i]) * float(b[i * 16 + threadIdx.x]);
  c[blockIdx.x * 16 + threadIdx.x] = sum;
}

void hgemm(const half* a, const half* b, half* c, int m, int k) { plain<<<m, 16>>>(a, b, c, k); }
