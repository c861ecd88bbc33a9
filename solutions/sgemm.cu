// Model-written. Each thread keeps 8×8 sums in registers, and fetches the next tiles while it multiplies.
#include <cuda_runtime.h>

constexpr int TILE = 128;
constexpr int DEPTH = 16;
constexpr int THREADS = 256;
constexpr int FETCHES = TILE * DEPTH / 4 / THREADS;

// Four neighbours in a row, with zeros beyond the matrix. Rows are ALIGNED if their length is a multiple of 4.
template <bool ALIGNED>
__device__ float4 load_four(const float* matrix, int rows, int cols, int row, int col) {
  if (row >= rows || col >= cols) return {};
  const float* from = matrix + row * cols + col;
  if (ALIGNED) return *(const float4*)from;
  return {from[0], col + 1 < cols ? from[1] : 0.0f, col + 2 < cols ? from[2] : 0.0f, col + 3 < cols ? from[3] : 0.0f};
}

template <bool ALIGNED>
__device__ void store_four(float* matrix, int rows, int cols, int row, int col, float4 values) {
  if (row >= rows || col >= cols) return;
  float* to = matrix + row * cols + col;
  if (ALIGNED) {
    *(float4*)to = values;
    return;
  }
  to[0] = values.x;
  if (col + 1 < cols) to[1] = values.y;
  if (col + 2 < cols) to[2] = values.z;
  if (col + 3 < cols) to[3] = values.w;
}

// A thread's rows and columns are two groups of four, half a tile apart, so that a warp's wide reads do not conflict.
__device__ void read_eight(float (&values)[8], const float* from) {
  *(float4*)&values[0] = *(const float4*)from;
  *(float4*)&values[4] = *(const float4*)(from + TILE / 2);
}

template <bool ALIGNED>
__global__ void __launch_bounds__(THREADS)
    sgemm_kernel(const float* a, const float* b, float* c, int m, int n, int k, float alpha, float beta) {
  __shared__ __align__(16) float a_tiles[2][DEPTH][TILE + 4];  // Transposed.
  __shared__ __align__(16) float b_tiles[2][DEPTH][TILE];
  const int top = blockIdx.y * TILE;
  const int left = blockIdx.x * TILE;
  const int thread = threadIdx.x;
  const int own_row = (thread / 64 * 4 + thread / 16 % 2 * 2 + thread % 2) * 4;
  const int own_col = (thread / 32 % 2 * 8 + thread / 2 % 8) * 4;

  float4 a_next[FETCHES], b_next[FETCHES];
  const auto fetch = [&](int start) {
    for (int i = 0; i < FETCHES; ++i) {
      a_next[i] = load_four<ALIGNED>(a, m, k, top + thread / 2, start + 8 * i + thread % 2 * 4);
      b_next[i] = load_four<ALIGNED>(b, k, n, start + 8 * i + thread / 32, left + thread % 32 * 4);
    }
  };

  float sums[8][8] = {};
  fetch(0);
  for (int start = 0, side = 0; start < k; start += DEPTH, side ^= 1) {
    for (int i = 0; i < FETCHES; ++i) {
      const float values[] = {a_next[i].x, a_next[i].y, a_next[i].z, a_next[i].w};
      for (int j = 0; j < 4; ++j) a_tiles[side][8 * i + thread % 2 * 4 + j][thread / 2] = values[j];
      *(float4*)&b_tiles[side][8 * i + thread / 32][thread % 32 * 4] = b_next[i];
    }
    __syncthreads();
    fetch(start + DEPTH);
#pragma unroll
    for (int step = 0; step < DEPTH; ++step) {
      alignas(16) float a_values[8], b_values[8];
      read_eight(a_values, &a_tiles[side][step][own_row]);
      read_eight(b_values, &b_tiles[side][step][own_col]);
      for (int i = 0; i < 8; ++i) {
        for (int j = 0; j < 8; ++j) sums[i][j] += a_values[i] * b_values[j];
      }
    }
  }

  // All loads of c come before its stores, which they could not overtake.
  const auto for_each_four = [&](auto visit) {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int row = top + own_row + i / 4 * (TILE / 2) + i % 4;
      for (int j = 0; j < 2; ++j) visit(&sums[i][4 * j], row, left + own_col + j * (TILE / 2));
    }
  };
  for_each_four([&](float* sum, int row, int col) {
    const float4 old = load_four<ALIGNED>(c, m, n, row, col);
    const float values[] = {old.x, old.y, old.z, old.w};
    for (int i = 0; i < 4; ++i) sum[i] = alpha * sum[i] + beta * values[i];
  });
  for_each_four([&](const float* sum, int row, int col) {
    store_four<ALIGNED>(c, m, n, row, col, {sum[0], sum[1], sum[2], sum[3]});
  });
}

void sgemm(const float* a, const float* b, float* c, int m, int n, int k, float alpha, float beta,
           cudaStream_t stream) {
  const dim3 grid((n + TILE - 1) / TILE, (m + TILE - 1) / TILE);
  if (n % 4 == 0 && k % 4 == 0) {
    sgemm_kernel<true><<<grid, THREADS, 0, stream>>>(a, b, c, m, n, k, alpha, beta);
  } else {
    sgemm_kernel<false><<<grid, THREADS, 0, stream>>>(a, b, c, m, n, k, alpha, beta);
  }
}
