#include <cuda_runtime.h>

__global__ void to_bytes(const float* x, signed char* q, int n) {
  const int i = blockIdx.x * 256 + threadIdx.x;
  if (i < n) q[i] = max(-127, min(127, __float2int_rn(x[i] / 0.02f)));
}

void quantise(const float* x, signed char* q, int n) { to_bytes<<<(n + 255) / 256, 256>>>(x, q, n); }
