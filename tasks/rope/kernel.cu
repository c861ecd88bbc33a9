#include <cuda_runtime.h>

constexpr int BLOCK = 256;

// Each thread turns one pair. It reads both before it writes either, since y may be x.
__global__ void rope_kernel(const float* x, float* y, const int* position, const float* cosine, const float* sine,
                            int tokens, int heads, int dim, int row) {
  const int half = dim / 2;
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i >= tokens * heads * half) return;
  const int token = i / (heads * half);
  const int d = i % half;
  const int first = token * row + i / half % heads * dim + d;
  const float c = cosine[position[token] * half + d];
  const float s = sine[position[token] * half + d];
  const float a = x[first];
  const float b = x[first + half];
  y[first] = a * c - b * s;
  y[first + half] = a * s + b * c;
}

void rope(const float* x, float* y, const int* position, const float* cosine, const float* sine, int tokens, int heads,
          int dim, int row, cudaStream_t stream) {
  const int pairs = tokens * heads * (dim / 2);
  rope_kernel<<<(pairs + BLOCK - 1) / BLOCK, BLOCK, 0, stream>>>(x, y, position, cosine, sine, tokens, heads, dim, row);
}
