#include <cuda_runtime.h>

constexpr int TILE = 32;

// A tile goes through shared memory, so that both the reads and the writes are coalesced.
__global__ void transpose_kernel(const float* x, float* y, int rows, int cols) {
  __shared__ float tile[TILE][TILE];

  int row = blockIdx.y * TILE + threadIdx.y;
  int col = blockIdx.x * TILE + threadIdx.x;
  if (row < rows && col < cols) tile[threadIdx.y][threadIdx.x] = x[row * cols + col];
  __syncthreads();

  row = blockIdx.y * TILE + threadIdx.x;
  col = blockIdx.x * TILE + threadIdx.y;
  if (row < rows && col < cols) y[col * rows + row] = tile[threadIdx.x][threadIdx.y];
}

void transpose(const float* x, float* y, int rows, int cols, cudaStream_t stream) {
  const dim3 grid((cols + TILE - 1) / TILE, (rows + TILE - 1) / TILE);
  transpose_kernel<<<grid, dim3(TILE, TILE), 0, stream>>>(x, y, rows, cols);
}
