#include <cuda_runtime.h>

constexpr int BLOCK_SIZE = 256;

// One block for each row: radix-2 butterflies in shared memory, on the input in bit-reversed order.
__global__ void fft_kernel(const float2* x, float2* y, int n) {
  extern __shared__ float2 row[];
  x += (size_t)blockIdx.x * n;
  y += (size_t)blockIdx.x * n;
  for (int i = threadIdx.x; i < n; i += BLOCK_SIZE) row[__brev(i) >> (__clz(n) + 1)] = x[i];
  __syncthreads();

  for (int span = 1; span < n; span *= 2) {
    const float step = -1.0f / span;
    for (int i = threadIdx.x; i < n / 2; i += BLOCK_SIZE) {
      const int offset = i & (span - 1);
      const int low = 2 * i - offset;
      float sine, cosine;
      sincospif(offset * step, &sine, &cosine);
      const float2 a = row[low];
      const float2 b = row[low + span];
      const float2 turned = {b.x * cosine - b.y * sine, b.x * sine + b.y * cosine};
      row[low] = {a.x + turned.x, a.y + turned.y};
      row[low + span] = {a.x - turned.x, a.y - turned.y};
    }
    __syncthreads();
  }
  for (int i = threadIdx.x; i < n; i += BLOCK_SIZE) y[i] = row[i];
}

void fft(const float* x, float* y, int batch, int n, cudaStream_t stream) {
  fft_kernel<<<batch, BLOCK_SIZE, n * sizeof(float2), stream>>>((const float2*)x, (float2*)y, n);
}
