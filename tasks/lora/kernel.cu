#include <cuda_bf16.h>
#include <cuda_runtime.h>
#include <mma.h>

using namespace nvcuda;
using bf16 = __nv_bfloat16;

constexpr int TILE_M = 32;
constexpr int TILE_N = 32;
constexpr int TILE_K = 64;
constexpr int PITCH = TILE_K + 8;
constexpr int THREADS = TILE_M / 16 * (TILE_N / 16) * 32;

template <int ROWS>
__device__ void load_tile(bf16 (&tile)[ROWS][PITCH], const bf16* matrix, int first_row, int rows, int start, int k) {
  for (int i = threadIdx.x * 8; i < ROWS * TILE_K; i += THREADS * 8) {
    const int row = first_row + i / TILE_K;
    const int col = start + i % TILE_K;
    *reinterpret_cast<uint4*>(&tile[i / TILE_K][i % TILE_K]) =
        row < rows && col < k ? *reinterpret_cast<const uint4*>(matrix + (size_t)row * k + col) : uint4{};
  }
}

// y = scale * x @ transpose(w), plus the addend if there is one. Each warp multiplies one 16 x 16 piece on tensor
// cores.
__global__ void linear_kernel(const bf16* x, const bf16* w, const bf16* addend, bf16* y, int m, int n, int k,
                              float scale) {
  __shared__ __align__(32) bf16 x_tile[TILE_M][PITCH];
  __shared__ __align__(32) bf16 w_tile[TILE_N][PITCH];
  __shared__ __align__(32) float y_tile[TILE_M][TILE_N];
  const int first_row = blockIdx.y * TILE_M;
  const int first_col = blockIdx.x * TILE_N;
  const int warp_row = threadIdx.x / 32 / (TILE_N / 16) * 16;
  const int warp_col = threadIdx.x / 32 % (TILE_N / 16) * 16;

  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
  wmma::fill_fragment(sum, 0.0f);
  for (int start = 0; start < k; start += TILE_K) {
    load_tile(x_tile, x, first_row, m, start, k);
    load_tile(w_tile, w, first_col, n, start, k);
    __syncthreads();
    for (int step = 0; step < TILE_K; step += 16) {
      wmma::fragment<wmma::matrix_a, 16, 16, 16, bf16, wmma::row_major> a;
      wmma::fragment<wmma::matrix_b, 16, 16, 16, bf16, wmma::col_major> b;
      wmma::load_matrix_sync(a, &x_tile[warp_row][step], PITCH);
      wmma::load_matrix_sync(b, &w_tile[warp_col][step], PITCH);
      wmma::mma_sync(sum, a, b, sum);
    }
    __syncthreads();
  }

  wmma::store_matrix_sync(&y_tile[warp_row][warp_col], sum, TILE_N, wmma::mem_row_major);
  __syncthreads();
  for (int i = threadIdx.x; i < TILE_M * TILE_N; i += THREADS) {
    const int row = first_row + i / TILE_N;
    const int col = first_col + i % TILE_N;
    if (row >= m || col >= n) continue;
    const size_t at = (size_t)row * n + col;
    y[at] = __float2bfloat16(scale * y_tile[i / TILE_N][i % TILE_N] +
                             (addend != nullptr ? __bfloat162float(addend[at]) : 0.0f));
  }
}

void linear(const bf16* x, const bf16* w, const bf16* addend, bf16* y, int m, int n, int k, float scale,
            cudaStream_t stream) {
  const dim3 grid((n + TILE_N - 1) / TILE_N, (m + TILE_M - 1) / TILE_M);
  linear_kernel<<<grid, THREADS, 0, stream>>>(x, w, addend, y, m, n, k, scale);
}

void lora(const bf16* x, const bf16* w, const bf16* a, const bf16* b, bf16* low, bf16* y, int m, int n, int k, int rank,
          float scale, cudaStream_t stream) {
  linear(x, w, nullptr, y, m, n, k, 1.0f, stream);
  linear(x, a, nullptr, low, m, rank, k, 1.0f, stream);
  linear(low, b, y, y, m, n, rank, scale, stream);
}
