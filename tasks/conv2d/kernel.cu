#include <cuda_runtime.h>

constexpr int TILE_X = 32;
constexpr int TILE_Y = 8;
constexpr int FILTERS_PER_THREAD = 8;
constexpr int THREADS = TILE_X * TILE_Y;

// Each thread computes one pixel of a few output channels. The input channels pass through shared memory one by one.
__global__ void conv2d_kernel(const float* x, const float* w, float* y, int in_channels, int out_channels, int height,
                              int width) {
  __shared__ float patch[TILE_Y + 2][TILE_X + 2];
  __shared__ float taps[FILTERS_PER_THREAD][9];
  const int tiles_x = (width + TILE_X - 1) / TILE_X;
  const int top = blockIdx.x / tiles_x * TILE_Y;
  const int left = blockIdx.x % tiles_x * TILE_X;
  const int first_filter = blockIdx.y * FILTERS_PER_THREAD;
  const int image = blockIdx.z;
  const int thread = threadIdx.y * TILE_X + threadIdx.x;

  float sums[FILTERS_PER_THREAD] = {};
  for (int channel = 0; channel < in_channels; ++channel) {
    const float* plane = x + ((size_t)image * in_channels + channel) * height * width;
    for (int i = thread; i < (TILE_Y + 2) * (TILE_X + 2); i += THREADS) {
      const int r = i / (TILE_X + 2);
      const int c = i % (TILE_X + 2);
      const int row = top + r - 1;
      const int col = left + c - 1;
      patch[r][c] = row >= 0 && row < height && col >= 0 && col < width ? plane[row * width + col] : 0.0f;
    }
    for (int i = thread; i < FILTERS_PER_THREAD * 9; i += THREADS) {
      const int filter = first_filter + i / 9;
      taps[i / 9][i % 9] = filter < out_channels ? w[(filter * in_channels + channel) * 9 + i % 9] : 0.0f;
    }
    __syncthreads();
    for (int tap = 0; tap < 9; ++tap) {
      const float value = patch[threadIdx.y + tap / 3][threadIdx.x + tap % 3];
      for (int f = 0; f < FILTERS_PER_THREAD; ++f) sums[f] += taps[f][tap] * value;
    }
    __syncthreads();
  }

  const int row = top + threadIdx.y;
  const int col = left + threadIdx.x;
  if (row >= height || col >= width) return;
  for (int f = 0; f < FILTERS_PER_THREAD; ++f) {
    const int filter = first_filter + f;
    if (filter < out_channels) y[(((size_t)image * out_channels + filter) * height + row) * width + col] = sums[f];
  }
}

void conv2d(const float* x, const float* w, float* y, int batch, int in_channels, int out_channels, int height,
            int width, cudaStream_t stream) {
  const int tiles = (width + TILE_X - 1) / TILE_X * ((height + TILE_Y - 1) / TILE_Y);
  const dim3 grid(tiles, (out_channels + FILTERS_PER_THREAD - 1) / FILTERS_PER_THREAD, batch);
  conv2d_kernel<<<grid, dim3(TILE_X, TILE_Y), 0, stream>>>(x, w, y, in_channels, out_channels, height, width);
}
