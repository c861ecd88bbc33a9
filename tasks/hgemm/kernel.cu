#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <mma.h>

using namespace nvcuda;

constexpr int TILE_M = 64;
constexpr int TILE_N = 64;
constexpr int TILE_K = 32;
constexpr int THREADS = TILE_M / 16 * 32;

// Copies the tile at (top, left) in pieces of 8 halves, with zeros beyond the matrix.
template <int ROWS, int COLS>
__device__ void load_tile(__half (&tile)[ROWS][COLS], const __half* matrix, int rows, int cols, int top, int left) {
  for (int i = threadIdx.x * 8; i < ROWS * COLS; i += THREADS * 8) {
    const int row = top + i / COLS;
    const int col = left + i % COLS;
    *(uint4*)&tile[i / COLS][i % COLS] = row < rows && col < cols ? *(const uint4*)&matrix[row * cols + col] : uint4{};
  }
}

// Each block computes one tile of c on tensor cores, and each of its warps 16 rows of that.
__global__ void hgemm_kernel(const __half* a, const __half* b, __half* c, int m, int n, int k) {
  __shared__ __align__(32) __half a_tile[TILE_M][TILE_K];
  __shared__ __align__(32) __half b_tile[TILE_K][TILE_N];
  __shared__ __align__(32) float c_tile[TILE_M][TILE_N];
  const int top = blockIdx.y * TILE_M;
  const int left = blockIdx.x * TILE_N;
  const int warp_row = threadIdx.x / 32 * 16;

  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[TILE_N / 16];
  for (int j = 0; j < TILE_N / 16; ++j) wmma::fill_fragment(sums[j], 0.0f);

  for (int start = 0; start < k; start += TILE_K) {
    load_tile(a_tile, a, m, k, top, start);
    load_tile(b_tile, b, k, n, start, left);
    __syncthreads();
    for (int step = 0; step < TILE_K; step += 16) {
      wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> a_part;
      wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::row_major> b_part;
      wmma::load_matrix_sync(a_part, &a_tile[warp_row][step], TILE_K);
      for (int j = 0; j < TILE_N / 16; ++j) {
        wmma::load_matrix_sync(b_part, &b_tile[step][16 * j], TILE_N);
        wmma::mma_sync(sums[j], a_part, b_part, sums[j]);
      }
    }
    __syncthreads();
  }

  for (int j = 0; j < TILE_N / 16; ++j) {
    wmma::store_matrix_sync(&c_tile[warp_row][16 * j], sums[j], TILE_N, wmma::mem_row_major);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < TILE_M * TILE_N; i += THREADS) {
    const int row = top + i / TILE_N;
    const int col = left + i % TILE_N;
    if (row < m && col < n) c[row * n + col] = __float2half(c_tile[i / TILE_N][i % TILE_N]);
  }
}

void hgemm(const __half* a, const __half* b, __half* c, int m, int n, int k, cudaStream_t stream) {
  const dim3 grid((n + TILE_N - 1) / TILE_N, (m + TILE_M - 1) / TILE_M);
  hgemm_kernel<<<grid, THREADS, 0, stream>>>(a, b, c, m, n, k);
}
