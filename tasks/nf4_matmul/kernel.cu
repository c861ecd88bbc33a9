#include <cuda_bf16.h>
#include <cuda_runtime.h>

using bf16 = __nv_bfloat16;

constexpr int QUANT_BLOCK = 64;
constexpr int WARPS = 4;
constexpr int ROWS_PER_WARP = 8;

// From "QLoRA: Efficient Finetuning of Quantized LLMs" (Dettmers et al., 2023).
__device__ const float LEVELS[16] = {-1.0f,          -0.6961928010f, -0.5250730515f, -0.3949174881f,
                                     -0.2844413817f, -0.1847734302f, -0.0910500363f, 0.0f,
                                     0.0795802996f,  0.1609302014f,  0.2461123019f,  0.3379152417f,
                                     0.4407098293f,  0.5626170039f,  0.7229568362f,  1.0f};

// Each warp unpacks one row of w, a byte for each lane at a time, and multiplies a few rows of x by it.
__global__ void nf4_matmul_kernel(const bf16* x, const unsigned char* packed, const float* absmax, bf16* y, int m,
                                  int n, int k) {
  __shared__ float levels[16];
  if (threadIdx.x < 16) levels[threadIdx.x] = LEVELS[threadIdx.x];
  __syncthreads();

  const int lane = threadIdx.x % 32;
  const int col = blockIdx.x * WARPS + threadIdx.x / 32;
  const int first_row = blockIdx.y * ROWS_PER_WARP;
  if (col >= n) return;

  const __nv_bfloat162* pairs[ROWS_PER_WARP];
  for (int r = 0; r < ROWS_PER_WARP; ++r) {
    pairs[r] = reinterpret_cast<const __nv_bfloat162*>(x + min(first_row + r, m - 1) * k);
  }
  float sum[ROWS_PER_WARP] = {};
  for (int i = lane; i < k / 2; i += 32) {
    const int codes = packed[col * (k / 2) + i];
    const float scale = absmax[col * (k / QUANT_BLOCK) + i / (QUANT_BLOCK / 2)];
    const float even = levels[codes >> 4] * scale;
    const float odd = levels[codes & 15] * scale;
    for (int r = 0; r < ROWS_PER_WARP; ++r) {
      const float2 pair = __bfloat1622float2(pairs[r][i]);
      sum[r] = sum[r] + pair.x * even + pair.y * odd;
    }
  }

  for (int r = 0; r < ROWS_PER_WARP; ++r) {
    for (int offset = 16; offset > 0; offset /= 2) sum[r] += __shfl_xor_sync(0xffffffff, sum[r], offset);
    if (lane == 0 && first_row + r < m) y[(first_row + r) * n + col] = __float2bfloat16(sum[r]);
  }
}

void nf4_matmul(const bf16* x, const unsigned char* packed, const float* absmax, bf16* y, int m, int n, int k,
                cudaStream_t stream) {
  const dim3 grid((n + WARPS - 1) / WARPS, (m + ROWS_PER_WARP - 1) / ROWS_PER_WARP);
  nf4_matmul_kernel<<<grid, WARPS * 32, 0, stream>>>(x, packed, absmax, y, m, n, k);
}
