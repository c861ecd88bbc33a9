#include <cuda_runtime.h>

__global__ void axpy_kernel(const float* x, const float* w, float* y, int n, const float* a) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = *a * x[i] + w[i];
}

void axpy(const float* x, const float* w, float* y, int n, float a, cudaStream_t stream) {
  static float *pinned, *factor;
  static cudaEvent_t copied;
  if (pinned == nullptr) {
    cudaMallocHost(&pinned, sizeof a);
    cudaMalloc(&factor, sizeof a);
    cudaEventCreate(&copied);
  }
  cudaEventSynchronize(copied);
  *pinned = a;
  cudaMemcpyAsync(factor, pinned, sizeof a, cudaMemcpyHostToDevice, stream);
  cudaEventRecord(copied, stream);
  axpy_kernel<<<(n + 255) / 256, 256, 0, stream>>>(x, w, y, n, factor);
}
