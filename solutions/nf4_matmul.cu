// Model-written. Codes become bf16 levels in registers and go into mma.sync as its larger operand, so that 8 tokens
// fill the other. Each 64 terms are summed there, and then scaled in fp32. For Ampere and later.
#include <cuda_bf16.h>
#include <cuda_runtime.h>

using bf16 = __nv_bfloat16;

constexpr int WARPS = 8;
constexpr int IN_FLIGHT = 3;

// From "QLoRA: Efficient Finetuning of Quantized LLMs" (Dettmers et al., 2023).
__device__ const float LEVELS[16] = {-1.0f,          -0.6961928010f, -0.5250730515f, -0.3949174881f,
                                     -0.2844413817f, -0.1847734302f, -0.0910500363f, 0.0f,
                                     0.0795802996f,  0.1609302014f,  0.2461123019f,  0.3379152417f,
                                     0.4407098293f,  0.5626170039f,  0.7229568362f,  1.0f};

__device__ void multiply(float (&sums)[4], uint4 a, unsigned b0, unsigned b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
}

// What a lane has of 64 terms: 16 of them, in two rows of w and one of x.
struct Share {
  uint2 codes[2];
  float scales[2];
  uint4 x[2];
};

// A block multiplies 16 rows of w by 8 tokens. Its warps share each sum between them.
__global__ void __launch_bounds__(WARPS * 32)
    nf4_matmul_kernel(const uint4* x, const uint2* packed, const float* absmax, bf16* y, int m, int n, int groups) {
  __shared__ unsigned levels[16];
  __shared__ __align__(8) float partial[WARPS][16 * 8];
  if (threadIdx.x < 16) levels[threadIdx.x] = __bfloat16_as_ushort(__float2bfloat16(LEVELS[threadIdx.x]));
  __syncthreads();
  const auto unpack = [&](unsigned word, int byte) {
    return __byte_perm(levels[word >> (8 * byte + 4) & 15], levels[word >> 8 * byte & 15], 0x5410);
  };

  const int warp = threadIdx.x / 32;
  const int lane = threadIdx.x % 32;
  const int token = min(blockIdx.y * 8 + lane / 4, m - 1);
  float sums[4] = {};
  for (int start = warp * IN_FLIGHT; start < groups; start += WARPS * IN_FLIGHT) {
    Share shares[IN_FLIGHT];
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; ++i) {
      const int group = min(start + i, groups - 1);
      for (int j = 0; j < 2; ++j) {
        const int at = min(blockIdx.x * 16 + 8 * j + lane / 4, n - 1) * groups + group;
        shares[i].codes[j] = packed[4 * at + lane % 4];
        shares[i].scales[j] = absmax[at];
        shares[i].x[j] = x[(token * groups + group) * 8 + lane % 4 * 2 + j];
      }
    }
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; ++i) {
      const Share& share = shares[i];
      float part[4] = {};
      for (int j = 0; j < 2; ++j) {
        const unsigned upper = j ? share.codes[0].y : share.codes[0].x;
        const unsigned lower = j ? share.codes[1].y : share.codes[1].x;
        const uint4 b = share.x[j];
        multiply(part, {unpack(upper, 0), unpack(lower, 0), unpack(upper, 1), unpack(lower, 1)}, b.x, b.y);
        multiply(part, {unpack(upper, 2), unpack(lower, 2), unpack(upper, 3), unpack(lower, 3)}, b.z, b.w);
      }
      if (start + i >= groups) continue;
      for (int j = 0; j < 4; ++j) sums[j] += part[j] * share.scales[j / 2];
    }
  }
  *(float2*)&partial[warp][2 * lane] = {sums[0], sums[1]};
  *(float2*)&partial[warp][64 + 2 * lane] = {sums[2], sums[3]};
  __syncthreads();

  const int row = blockIdx.y * 8 + threadIdx.x % 8;
  const int col = blockIdx.x * 16 + threadIdx.x / 8;
  if (threadIdx.x >= 16 * 8 || row >= m || col >= n) return;
  float sum = 0.0f;
  for (int other = 0; other < WARPS; ++other) sum += partial[other][threadIdx.x];
  y[row * n + col] = __float2bfloat16(sum);
}

void nf4_matmul(const bf16* x, const unsigned char* packed, const float* absmax, bf16* y, int m, int n, int k,
                cudaStream_t stream) {
  const dim3 grid((n + 15) / 16, (m + 7) / 8);
  nf4_matmul_kernel<<<grid, WARPS * 32, 0, stream>>>((const uint4*)x, (const uint2*)packed, absmax, y, m, n, k / 64);
}
