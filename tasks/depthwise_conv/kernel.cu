#include <cuda_runtime.h>

constexpr int TILE_X = 32;
constexpr int TILE_Y = 8;
constexpr int THREADS = TILE_X * TILE_Y;

// Each thread computes one pixel, from a patch of its plane and the plane's filter in shared memory.
__global__ void depthwise_kernel(const float* x, const float* w, float* y, int channels, int height, int width) {
  __shared__ float patch[TILE_Y + 6][TILE_X + 6];
  __shared__ float taps[49];
  const int plane = blockIdx.x;
  const int left = blockIdx.y * TILE_X;
  const int top = blockIdx.z * TILE_Y;
  const int thread = threadIdx.y * TILE_X + threadIdx.x;
  x += (size_t)plane * height * width;
  y += (size_t)plane * height * width;

  for (int i = thread; i < (TILE_Y + 6) * (TILE_X + 6); i += THREADS) {
    const int r = i / (TILE_X + 6);
    const int c = i % (TILE_X + 6);
    const int row = top + r - 3;
    const int col = left + c - 3;
    patch[r][c] = row >= 0 && row < height && col >= 0 && col < width ? x[row * width + col] : 0.0f;
  }
  for (int i = thread; i < 49; i += THREADS) taps[i] = w[plane % channels * 49 + i];
  __syncthreads();

  const int row = top + threadIdx.y;
  const int col = left + threadIdx.x;
  if (row >= height || col >= width) return;
  float sum = 0.0f;
  for (int p = 0; p < 7; ++p) {
    for (int q = 0; q < 7; ++q) sum += taps[p * 7 + q] * patch[threadIdx.y + p][threadIdx.x + q];
  }
  y[row * width + col] = sum;
}

void depthwise_conv(const float* x, const float* w, float* y, int batch, int channels, int height, int width,
                    cudaStream_t stream) {
  const dim3 grid(batch * channels, (width + TILE_X - 1) / TILE_X, (height + TILE_Y - 1) / TILE_Y);
  depthwise_kernel<<<grid, dim3(TILE_X, TILE_Y), 0, stream>>>(x, w, y, channels, height, width);
}
