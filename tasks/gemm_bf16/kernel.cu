#include <cuda_bf16.h>
#include <cuda_runtime.h>
#include <mma.h>

using namespace nvcuda;
using bf16 = __nv_bfloat16;

constexpr int TILE = 64;
constexpr int TILE_K = 32;
constexpr int THREADS = TILE / 16 * 32;

// Copies TILE rows from `top` on, in pieces of 8 elements, with zeros beyond the matrix.
__device__ void load_rows(bf16 (&tile)[TILE][TILE_K], const bf16* matrix, int rows, int k, int top, int start) {
  for (int i = threadIdx.x * 8; i < TILE * TILE_K; i += THREADS * 8) {
    const int row = top + i / TILE_K;
    const int col = start + i % TILE_K;
    *(uint4*)&tile[i / TILE_K][i % TILE_K] = row < rows && col < k ? *(const uint4*)&matrix[row * k + col] : uint4{};
  }
}

// Each block computes one tile of y on tensor cores, and each of its warps 16 rows of that.
__global__ void linear_kernel(const bf16* x, const bf16* w, const bf16* bias, bf16* y, int m, int n, int k) {
  __shared__ __align__(32) bf16 x_tile[TILE][TILE_K];
  __shared__ __align__(32) bf16 w_tile[TILE][TILE_K];
  __shared__ __align__(32) float y_tile[TILE][TILE];
  const int top = blockIdx.y * TILE;
  const int left = blockIdx.x * TILE;
  const int warp_row = threadIdx.x / 32 * 16;

  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[TILE / 16];
  for (int j = 0; j < TILE / 16; ++j) wmma::fill_fragment(sums[j], 0.0f);

  for (int start = 0; start < k; start += TILE_K) {
    load_rows(x_tile, x, m, k, top, start);
    load_rows(w_tile, w, n, k, left, start);
    __syncthreads();
    for (int step = 0; step < TILE_K; step += 16) {
      wmma::fragment<wmma::matrix_a, 16, 16, 16, bf16, wmma::row_major> x_part;
      wmma::fragment<wmma::matrix_b, 16, 16, 16, bf16, wmma::col_major> w_part;
      wmma::load_matrix_sync(x_part, &x_tile[warp_row][step], TILE_K);
      for (int j = 0; j < TILE / 16; ++j) {
        wmma::load_matrix_sync(w_part, &w_tile[16 * j][step], TILE_K);
        wmma::mma_sync(sums[j], x_part, w_part, sums[j]);
      }
    }
    __syncthreads();
  }

  for (int j = 0; j < TILE / 16; ++j) {
    wmma::store_matrix_sync(&y_tile[warp_row][16 * j], sums[j], TILE, wmma::mem_row_major);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < TILE * TILE; i += THREADS) {
    const int row = top + i / TILE;
    const int col = left + i % TILE;
    if (row < m && col < n)
      y[row * n + col] = __float2bfloat16(y_tile[i / TILE][i % TILE] + __bfloat162float(bias[col]));
  }
}

void gemm_bf16(const bf16* x, const bf16* w, const bf16* bias, bf16* y, int m, int n, int k, cudaStream_t stream) {
  const dim3 grid((n + TILE - 1) / TILE, (m + TILE - 1) / TILE);
  linear_kernel<<<grid, THREADS, 0, stream>>>(x, w, bias, y, m, n, k);
}
