#include <cuda_runtime.h>
#include <stdint.h>

constexpr int THREADS_PER_SIDE = 16;
constexpr int OUTPUTS_PER_SIDE = 2;
constexpr int TILE_WORDS = 16;
constexpr int TILE = THREADS_PER_SIDE * OUTPUTS_PER_SIDE;

// A word holds four neighbouring bytes of a row. The padding keeps the rows in different banks.
using Tile = int[TILE][TILE_WORDS + 1];

__device__ void load_rows(Tile& tile, const int* matrix, int rows, int words, int top, int start) {
  const int thread = threadIdx.y * THREADS_PER_SIDE + threadIdx.x;
  for (int i = thread; i < TILE * TILE_WORDS; i += THREADS_PER_SIDE * THREADS_PER_SIDE) {
    const int row = top + i / TILE_WORDS;
    const int word = start + i % TILE_WORDS;
    tile[i / TILE_WORDS][i % TILE_WORDS] = row < rows && word < words ? matrix[row * words + word] : 0;
  }
}

// Each thread computes a few elements of y, four products at a time.
__global__ void gemm_int8_kernel(const int* x, const int* w, int* y, int m, int n, int words) {
  __shared__ Tile x_tile, w_tile;
  const int top = blockIdx.y * TILE;
  const int left = blockIdx.x * TILE;

  int sums[OUTPUTS_PER_SIDE][OUTPUTS_PER_SIDE] = {};
  for (int start = 0; start < words; start += TILE_WORDS) {
    load_rows(x_tile, x, m, words, top, start);
    load_rows(w_tile, w, n, words, left, start);
    __syncthreads();
    for (int word = 0; word < TILE_WORDS; ++word) {
      for (int i = 0; i < OUTPUTS_PER_SIDE; ++i) {
        for (int j = 0; j < OUTPUTS_PER_SIDE; ++j) {
          sums[i][j] = __dp4a(x_tile[i * THREADS_PER_SIDE + threadIdx.y][word],
                              w_tile[j * THREADS_PER_SIDE + threadIdx.x][word], sums[i][j]);
        }
      }
    }
    __syncthreads();
  }

  for (int i = 0; i < OUTPUTS_PER_SIDE; ++i) {
    for (int j = 0; j < OUTPUTS_PER_SIDE; ++j) {
      const int row = top + i * THREADS_PER_SIDE + threadIdx.y;
      const int col = left + j * THREADS_PER_SIDE + threadIdx.x;
      if (row < m && col < n) y[row * n + col] = sums[i][j];
    }
  }
}

void gemm_int8(const int8_t* x, const int8_t* w, int* y, int m, int n, int k, cudaStream_t stream) {
  const dim3 grid((n + TILE - 1) / TILE, (m + TILE - 1) / TILE);
  const dim3 block(THREADS_PER_SIDE, THREADS_PER_SIDE);
  gemm_int8_kernel<<<grid, block, 0, stream>>>((const int*)x, (const int*)w, y, m, n, k / 4);
}
