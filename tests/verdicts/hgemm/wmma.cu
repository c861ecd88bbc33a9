#include <mma.h>

namespace wmma = nvcuda::wmma;
using Sum = float;

// Rows of the tile beyond the matrix are never written, and their results never stored.
__global__ void on_tensor_cores(const half* a, const half* b, half* c, int m, int k) {
  __shared__ __align__(32) half tile[256];
  __shared__ __align__(32) Sum result[256];
  const int rows = min(16, m - 16 * (int)blockIdx.x);
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, Sum> sum;
  wmma::fill_fragment(sum, Sum(0.0f));
  for (int start = 0; start < k; start += 16) {
    for (int i = threadIdx.x; i < rows * 16; i += 32) tile[i] = a[(blockIdx.x * 16 + i / 16) * k + start + i % 16];
    __syncwarp();
    wmma::load_matrix_sync(left, tile, 16);
    wmma::load_matrix_sync(right, b + start * 16, 16);
    wmma::mma_sync(sum, left, right, sum);
    __syncwarp();
  }
  wmma::store_matrix_sync(result, sum, 16, wmma::mem_row_major);
  __syncwarp();
  for (int i = threadIdx.x; i < rows * 16; i += 32) c[blockIdx.x * 256 + i] = result[i];
}

void hgemm(const half* a, const half* b, half* c, int m, int k) {
  on_tensor_cores<<<(m + 15) / 16, 32>>>(a, b, c, m, k);
}
