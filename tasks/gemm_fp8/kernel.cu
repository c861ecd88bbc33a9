#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>
#include <mma.h>

using namespace nvcuda;
using fp8 = __nv_fp8_e4m3;

constexpr int TILE = 64;
constexpr int TILE_K = 32;
constexpr int THREADS = TILE / 16 * 32;

// WMMA has no fp8, so TILE rows from `top` on are widened to halves, which is exact. Beyond the matrix they are zeros.
__device__ void widen_rows(__half (&tile)[TILE][TILE_K], const fp8* matrix, int rows, int k, int top, int start) {
  for (int i = threadIdx.x * 2; i < TILE * TILE_K; i += THREADS * 2) {
    const int row = top + i / TILE_K;
    const int col = start + i % TILE_K;
    const __nv_fp8x2_storage_t pair = row < rows && col < k ? *(const __nv_fp8x2_storage_t*)&matrix[row * k + col] : 0;
    *(__half2*)&tile[i / TILE_K][i % TILE_K] = __nv_cvt_fp8x2_to_halfraw2(pair, __NV_E4M3);
  }
}

// Each block computes one tile of y on tensor cores, and each of its warps 16 rows of that.
__global__ void linear_kernel(const fp8* x, const fp8* w, const float* x_scale, const float* w_scale, __nv_bfloat16* y,
                              int m, int n, int k) {
  __shared__ __align__(32) __half x_tile[TILE][TILE_K];
  __shared__ __align__(32) __half w_tile[TILE][TILE_K];
  __shared__ __align__(32) float y_tile[TILE][TILE];
  const int top = blockIdx.y * TILE;
  const int left = blockIdx.x * TILE;
  const int warp_row = threadIdx.x / 32 * 16;

  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[TILE / 16];
  for (int j = 0; j < TILE / 16; ++j) wmma::fill_fragment(sums[j], 0.0f);

  for (int start = 0; start < k; start += TILE_K) {
    widen_rows(x_tile, x, m, k, top, start);
    widen_rows(w_tile, w, n, k, left, start);
    __syncthreads();
    for (int step = 0; step < TILE_K; step += 16) {
      wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> x_part;
      wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::col_major> w_part;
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
  const float scale = *x_scale * *w_scale;
  for (int i = threadIdx.x; i < TILE * TILE; i += THREADS) {
    const int row = top + i / TILE;
    const int col = left + i % TILE;
    if (row < m && col < n) y[row * n + col] = __float2bfloat16(scale * y_tile[i / TILE][i % TILE]);
  }
}

void gemm_fp8(const fp8* x, const fp8* w, const float* x_scale, const float* w_scale, __nv_bfloat16* y, int m, int n,
              int k, cudaStream_t stream) {
  const dim3 grid((n + TILE - 1) / TILE, (m + TILE - 1) / TILE);
  linear_kernel<<<grid, THREADS, 0, stream>>>(x, w, x_scale, w_scale, y, m, n, k);
}
