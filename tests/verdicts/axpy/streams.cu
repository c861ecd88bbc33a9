#include <cuda_runtime.h>

__global__ void multiply(const float* x, float* y, int n, float a) {
  for (int i = blockIdx.x * 128 + threadIdx.x; i < n; i += gridDim.x * 128) y[i] = a * x[i];
}

__global__ void add(const float* w, float* y, int n) {
  for (int i = blockIdx.x * 128 + threadIdx.x; i < n; i += gridDim.x * 128) y[i] += w[i];
}

// The upper half is multiplied on a stream of its own.
void axpy(const float* x, const float* w, float* y, int n, float a, cudaStream_t stream) {
  static cudaStream_t side;
  static cudaEvent_t fork, join;
  if (side == nullptr) {
    cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&fork, cudaEventDisableTiming);
    cudaEventCreateWithFlags(&join, cudaEventDisableTiming);
  }
  const int half = n / 2;
  cudaEventRecord(fork, stream);
  cudaStreamWaitEvent(side, fork, 0);
  multiply<<<8, 128, 0, stream>>>(x, y, half, a);
  multiply<<<8, 128, 0, side>>>(x + half, y + half, n - half, a);
  cudaEventRecord(join, side);
  cudaStreamWaitEvent(stream, join, 0);
  add<<<8, 128, 0, stream>>>(w, y, n);
}
