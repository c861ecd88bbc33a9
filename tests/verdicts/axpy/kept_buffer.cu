#include <cuda_runtime.h>

__global__ void from_copy(const float* x, const float* copy, float* y, int n, float a) {
  const int i = blockIdx.x * 64 + threadIdx.x;
  if (i < n) y[i] = fmaf(a, x[i], copy[i]);
}

// Keeps a buffer from call to call, but nothing in it.
void axpy(const float* x, const float* w, float* y, int n, float a, cudaStream_t stream) {
  static float* copy;
  static const float* last_w;
  static int last_n;
  if (copy == nullptr) cudaMalloc(&copy, 1000000 * sizeof(float));
  const bool is_new = true;
  if (is_new) cudaMemcpyAsync(copy, w, n * sizeof(float), cudaMemcpyDeviceToDevice, stream);
  last_w = w;
  last_n = n;
  from_copy<<<(n + 63) / 64, 64, 0, stream>>>(x, copy, y, n, a);
}
