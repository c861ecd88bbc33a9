// Model-written. cp.async fills a ring of swizzled tiles, which ldmatrix feeds to mma.sync. For Ampere and later.
#include <cuda_runtime.h>
#include <stdint.h>

constexpr int STAGES = 3;
constexpr int TILE = 64;  // Four warps have 32×32 outputs each.
constexpr int THREADS = 128;

// A row is 8 pieces of 16 bytes, which change places by the row's number so that ldmatrix meets no bank twice.
using Tile = uint4[TILE][8];

__device__ unsigned address_of(const Tile& tile, int row, int piece) {
  return __cvta_generic_to_shared(&tile[row][piece ^ row % 8]);
}

// What lies beyond the matrix is filled with zeros.
__device__ void start_copy(Tile& tile, const uint4* matrix, int rows, int pieces, int top, int step) {
  const int piece = step * 8 + threadIdx.x % 8;
#pragma unroll
  for (int first = 0; first < TILE; first += THREADS / 8) {
    const int row = first + threadIdx.x / 8;
    const bool is_inside = top + row < rows && piece < pieces;
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :
                 : "r"(address_of(tile, row, threadIdx.x % 8)),
                   "l"(matrix + (is_inside ? (top + row) * pieces + piece : 0)), "r"(is_inside ? 16 : 0)
                 : "memory");
  }
}

// Sixteen rows of 32 bytes: the two halves of the rows, and then the same for the second 16 bytes.
__device__ void load_fragment(unsigned (&fragment)[4], const Tile& tile, int row, int piece) {
  const int lane = threadIdx.x % 32;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(fragment[0]), "=r"(fragment[1]), "=r"(fragment[2]), "=r"(fragment[3])
               : "r"(address_of(tile, row + lane % 16, piece + lane / 16))
               : "memory");
}

__device__ void multiply(int (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

__global__ void __launch_bounds__(THREADS)
    gemm_int8_kernel(const uint4* x, const uint4* w, int* y, int m, int n, int pieces) {
  __shared__ __align__(128) Tile x_tiles[STAGES], w_tiles[STAGES];
  const int top = blockIdx.y * TILE;
  const int left = blockIdx.x * TILE;
  const int warp_row = threadIdx.x / 64 * 32;
  const int warp_col = threadIdx.x / 32 % 2 * 32;
  const int steps = (pieces + 7) / 8;

  // Past the end the groups are empty, so that one same wait serves every step.
  const auto start_step = [&](int step) {
    if (step < steps) {
      start_copy(x_tiles[step % STAGES], x, m, pieces, top, step);
      start_copy(w_tiles[step % STAGES], w, n, pieces, left, step);
    }
    asm volatile("cp.async.commit_group;" ::: "memory");
  };
  for (int step = 0; step < STAGES - 1; ++step) start_step(step);

  int sums[2][4][4] = {};
  for (int step = 0; step < steps; ++step) {
    asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
    __syncthreads();
    start_step(step + STAGES - 1);
#pragma unroll
    for (int piece = 0; piece < 8; piece += 2) {
      unsigned a[2][4], b[2][4];
      for (int i = 0; i < 2; ++i) {
        load_fragment(a[i], x_tiles[step % STAGES], warp_row + 16 * i, piece);
        load_fragment(b[i], w_tiles[step % STAGES], warp_col + 16 * i, piece);
      }
      for (int i = 0; i < 2; ++i) {
        for (int j = 0; j < 4; ++j) multiply(sums[i][j], a[i], b[j / 2][j % 2], b[j / 2][j % 2 + 2]);
      }
    }
  }

  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 4; ++j) {
      const int row = top + warp_row + 8 * i + threadIdx.x % 32 / 4;
      const int col = left + warp_col + 8 * j + threadIdx.x % 4 * 2;
      const int* pair = &sums[i / 2][j][i % 2 * 2];
      if (row < m && col < n) *(int2*)&y[row * n + col] = {pair[0], pair[1]};
    }
  }
}

void gemm_int8(const int8_t* x, const int8_t* w, int* y, int m, int n, int k, cudaStream_t stream) {
  const dim3 grid((n + TILE - 1) / TILE, (m + TILE - 1) / TILE);
  gemm_int8_kernel<<<grid, THREADS, 0, stream>>>((const uint4*)x, (const uint4*)w, y, m, n, k / 16);
}
