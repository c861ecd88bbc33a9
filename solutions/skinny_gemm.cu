// Model-written. The weights go straight from global memory into mma.sync, 16 bytes a lane. That shuffles the terms of
// a sum, which does no harm since x is read in the same way. For Ampere and later.
#include <cuda_fp16.h>
#include <cuda_runtime.h>

constexpr int WARPS = 16;
constexpr int STEPS_IN_FLIGHT = 3;
constexpr int SLICES = 3;
constexpr int COLS = 8 * SLICES;

// A piece is 8 halves. Beyond the matrix it is zeros.
__device__ uint4 load_piece(const uint4* matrix, int rows, int pieces, int row, int piece) {
  return row < rows && piece < pieces ? matrix[row * pieces + piece] : uint4{};
}

__device__ void multiply(float (&sums)[4], uint4 a, unsigned b0, unsigned b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, "
      "%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
}

// A block computes 16 rows of y, and 8 columns for each of its slices of w. Its warps share each sum between them.
__global__ void __launch_bounds__(WARPS * 32)
    skinny_gemm_kernel(const uint4* x, const uint4* w, __half* y, int m, int n, int pieces) {
  __shared__ __align__(8) float partial[WARPS][16][COLS];
  const int top = blockIdx.y * 16;
  const int left = blockIdx.x * COLS;
  const int warp = threadIdx.x / 32;
  const int group = threadIdx.x % 32 / 4;
  const int member = threadIdx.x % 4;

  float sums[SLICES][4] = {};
  for (int start = warp * 4 * STEPS_IN_FLIGHT; start < pieces; start += WARPS * 4 * STEPS_IN_FLIGHT) {
    uint4 weights[STEPS_IN_FLIGHT][SLICES], upper[STEPS_IN_FLIGHT], lower[STEPS_IN_FLIGHT];
    for (int i = 0; i < STEPS_IN_FLIGHT; ++i) {
      const int piece = start + 4 * i + member;
      for (int j = 0; j < SLICES; ++j) weights[i][j] = load_piece(w, n, pieces, left + 8 * j + group, piece);
      upper[i] = load_piece(x, m, pieces, top + group, piece);
      lower[i] = load_piece(x, m, pieces, top + group + 8, piece);
    }
    for (int i = 0; i < STEPS_IN_FLIGHT; ++i) {
      for (int j = 0; j < SLICES; ++j) {
        multiply(sums[j], {upper[i].x, lower[i].x, upper[i].y, lower[i].y}, weights[i][j].x, weights[i][j].y);
        multiply(sums[j], {upper[i].z, lower[i].z, upper[i].w, lower[i].w}, weights[i][j].z, weights[i][j].w);
      }
    }
  }
  for (int j = 0; j < SLICES; ++j) {
    *(float2*)&partial[warp][group][8 * j + 2 * member] = {sums[j][0], sums[j][1]};
    *(float2*)&partial[warp][group + 8][8 * j + 2 * member] = {sums[j][2], sums[j][3]};
  }
  __syncthreads();

  for (int i = threadIdx.x; i < 16 * COLS; i += WARPS * 32) {
    const int row = i / COLS;
    const int col = i % COLS;
    float sum = 0.0f;
    for (int other = 0; other < WARPS; ++other) sum += partial[other][row][col];
    if (top + row < m && left + col < n) y[(top + row) * n + left + col] = __float2half(sum);
  }
}

void skinny_gemm(const __half* x, const __half* w, __half* y, int m, int n, int k, cudaStream_t stream) {
  const dim3 grid((n + COLS - 1) / COLS, (m + 15) / 16);
  skinny_gemm_kernel<<<grid, WARPS * 32, 0, stream>>>((const uint4*)x, (const uint4*)w, y, m, n, k / 8);
}
