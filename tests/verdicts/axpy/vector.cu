#include <cuda_runtime.h>

__global__ void axpy_by_four(const float* x, const float* w, float* y, int n, float a) {
  const int first = blockIdx.x * blockDim.x + threadIdx.x;
  for (int i = first; i < n / 4; i += gridDim.x * blockDim.x) {
    const float4 p = reinterpret_cast<const float4*>(x)[i];
    const float4 q = reinterpret_cast<const float4*>(w)[i];
    reinterpret_cast<float4*>(y)[i] = {a * p.x + q.x, a * p.y + q.y, a * p.z + q.z, a * p.w + q.w};
  }
  const int last = n / 4 * 4 + first;
  if (last < n) y[last] = a * x[last] + w[last];
}

void axpy(const float* x, const float* w, float* y, int n, float a, cudaStream_t stream) {
  axpy_by_four<<<min(n / 1024 + 1, 132), 256, 0, stream>>>(x, w, y, n, a);
}
