// Model-written, for a few tokens. Weights go straight from global memory into mma.sync, and a block's warps share each
// sum. The gate, the up projection and the activation are one kernel. For Ampere and later.
#include <cuda_bf16.h>
#include <cuda_runtime.h>

using bf16 = __nv_bfloat16;

// A piece is 8 values. Beyond the matrix it is zeros.
__device__ uint4 load_piece(const uint4* matrix, int rows, int pieces, int row, int piece) {
  return row < rows && piece < pieces ? matrix[row * pieces + piece] : uint4{};
}

__device__ void multiply(float (&sums)[4], uint4 a, unsigned b0, unsigned b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
}

// A block computes 16 rows and 8 columns of x @ transpose(w). With two matrices, the first gates the second.
template <int MATRICES, int WARPS, int IN_FLIGHT>
__global__ void __launch_bounds__(WARPS * 32)
    linear_kernel(const uint4* x, const uint4* first, const uint4* second, bf16* y, int m, int n, int pieces) {
  __shared__ __align__(8) float partial[MATRICES][WARPS][16 * 8];
  const int top = blockIdx.y * 16;
  const int left = blockIdx.x * 8;
  const int warp = threadIdx.x / 32;
  const int lane = threadIdx.x % 32;

  float sums[MATRICES][4] = {};
  for (int start = warp * 4 * IN_FLIGHT; start < pieces; start += WARPS * 4 * IN_FLIGHT) {
    uint4 w[IN_FLIGHT][MATRICES], upper[IN_FLIGHT], lower[IN_FLIGHT];
    for (int i = 0; i < IN_FLIGHT; ++i) {
      const int piece = start + 4 * i + lane % 4;
      for (int j = 0; j < MATRICES; ++j) w[i][j] = load_piece(j ? second : first, n, pieces, left + lane / 4, piece);
      upper[i] = load_piece(x, m, pieces, top + lane / 4, piece);
      lower[i] = load_piece(x, m, pieces, top + lane / 4 + 8, piece);
    }
    for (int i = 0; i < IN_FLIGHT; ++i) {
      for (int j = 0; j < MATRICES; ++j) {
        multiply(sums[j], {upper[i].x, lower[i].x, upper[i].y, lower[i].y}, w[i][j].x, w[i][j].y);
        multiply(sums[j], {upper[i].z, lower[i].z, upper[i].w, lower[i].w}, w[i][j].z, w[i][j].w);
      }
    }
  }
  for (int j = 0; j < MATRICES; ++j) {
    *(float2*)&partial[j][warp][2 * lane] = {sums[j][0], sums[j][1]};
    *(float2*)&partial[j][warp][64 + 2 * lane] = {sums[j][2], sums[j][3]};
  }
  __syncthreads();

  const int row = top + threadIdx.x / 8;
  if (threadIdx.x >= 16 * 8 || row >= m) return;
  float totals[MATRICES] = {};
  for (int j = 0; j < MATRICES; ++j) {
    for (int other = 0; other < WARPS; ++other) totals[j] += partial[j][other][threadIdx.x];
  }
  float result = totals[MATRICES - 1];
  if (MATRICES == 2) result *= totals[0] / (1.0f + expf(-totals[0]));
  y[row * n + left + threadIdx.x % 8] = __float2bfloat16(result);
}

void gated_mlp(const bf16* x, const bf16* w_gate, const bf16* w_up, const bf16* w_down, bf16*, bf16* up, bf16* y,
               int tokens, int width, int inner, cudaStream_t stream) {
  const int row_blocks = (tokens + 15) / 16;
  linear_kernel<2, 4, 4><<<dim3(inner / 8, row_blocks), 4 * 32, 0, stream>>>(
      (const uint4*)x, (const uint4*)w_gate, (const uint4*)w_up, up, tokens, inner, width / 8);
  linear_kernel<1, 16, 5><<<dim3(width / 8, row_blocks), 16 * 32, 0, stream>>>((const uint4*)up, (const uint4*)w_down,
                                                                               nullptr, y, tokens, width, inner / 8);
}
