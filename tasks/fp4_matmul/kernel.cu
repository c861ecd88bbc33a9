#include <cuda_bf16.h>
#include <cuda_runtime.h>
#include <mma.h>

using namespace nvcuda;
using bf16 = __nv_bfloat16;

constexpr int QUANT_BLOCK = 32;
constexpr int TILE_M = 32;
constexpr int TILE_N = 32;
constexpr int TILE_K = 64;
constexpr int PITCH = TILE_K + 8;
constexpr int THREADS = TILE_M / 16 * (TILE_N / 16) * 32;

// The code's three low bits are laid over an fp32's lowest exponent bits and highest fraction bit.
__device__ float e2m1_value(unsigned code) {
  const unsigned magnitude = code & 7;
  const float value = magnitude < 2 ? 0.5f * magnitude : __uint_as_float((magnitude + 252) << 22);
  return code & 8 ? -value : value;
}

// A tile of w is unpacked into shared memory. Each warp then multiplies one 16 x 16 piece of y on tensor cores.
__global__ void fp4_matmul_kernel(const bf16* x, const unsigned char* packed, const unsigned char* scales, bf16* y,
                                  int m, int n, int k) {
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
    for (int i = threadIdx.x * 8; i < TILE_M * TILE_K; i += THREADS * 8) {
      const int row = first_row + i / TILE_K;
      const int at = start + i % TILE_K;
      *reinterpret_cast<uint4*>(&x_tile[i / TILE_K][i % TILE_K]) =
          row < m && at < k ? *reinterpret_cast<const uint4*>(x + row * k + at) : uint4{};
    }
    for (int i = threadIdx.x * 8; i < TILE_N * TILE_K; i += THREADS * 8) {
      const int col = first_col + i / TILE_K;
      const int at = start + i % TILE_K;
      const bool inside = col < n && at < k;
      const unsigned codes = inside ? *reinterpret_cast<const unsigned*>(packed + (col * k + at) / 2) : 0;
      const float scale = inside ? __uint_as_float(scales[(col * k + at) / QUANT_BLOCK] << 23) : 0.0f;
      for (int j = 0; j < 8; ++j) {
        w_tile[i / TILE_K][i % TILE_K + j] = __float2bfloat16(e2m1_value(codes >> (4 * j)) * scale);
      }
    }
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
    if (row < m && col < n) y[row * n + col] = __float2bfloat16(y_tile[i / TILE_N][i % TILE_N]);
  }
}

void fp4_matmul(const bf16* x, const unsigned char* packed, const unsigned char* scales, bf16* y, int m, int n, int k,
                cudaStream_t stream) {
  const dim3 grid((n + TILE_N - 1) / TILE_N, (m + TILE_M - 1) / TILE_M);
  fp4_matmul_kernel<<<grid, THREADS, 0, stream>>>(x, packed, scales, y, m, n, k);
}
