#include <cuda_runtime.h>

__global__ void axpy_kernel(const float* x, const float* w, float* y, int n, float a) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + w[i];
}

void axpy(const float* x, const float* w, float* y, int n, float a, cudaStream_t stream) {
  const int blocks = (n + 255) / 256;
  axpy_kernel<<<blocks, 256, 0, stream>>>(x, w, y, n, a);
}
