constexpr int BLOCK = 32;
constexpr int TILE = 64;
constexpr int UNROLL = 1;

__global__ void twice_kernel(const float* x, float* y, int n) {
  const int first = (blockIdx.x * BLOCK + threadIdx.x) * TILE;
#pragma unroll UNROLL
  for (int i = first; i < min(first + TILE, n); ++i) y[i] = 2 * x[i];
}

void twice(const float* x, float* y) { twice_kernel<<<2047 / (BLOCK * TILE) + 1, BLOCK>>>(x, y, 2048); }
