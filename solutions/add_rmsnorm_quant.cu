// Model-written. One kernel keeps a row in registers. The row's norm only scales its largest value, so one round of
// reductions gives both.
#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>

using bf16 = __nv_bfloat16;

constexpr int PER_THREAD = 2;  // Pieces of 8 values, so that 1024 threads hold the longest row.
constexpr float FP8_MAX = 448.0f;

__device__ void reduce_in_warp(float& squares, float& largest) {
  for (int offset = 16; offset > 0; offset /= 2) {
    squares += __shfl_xor_sync(0xffffffff, squares, offset);
    largest = fmaxf(largest, __shfl_xor_sync(0xffffffff, largest, offset));
  }
}

__global__ void __launch_bounds__(1024)
    fused_kernel(const uint4* x, uint4* residual, const uint4* weight, uint2* y, float* scale, int pieces, float eps) {
  __shared__ float2 parts[32];
  const size_t first = (size_t)blockIdx.x * pieces;
  uint4 added[PER_THREAD] = {}, sums[PER_THREAD] = {}, weights[PER_THREAD] = {};
  for (int i = 0; i < PER_THREAD; ++i) {
    const int piece = i * blockDim.x + threadIdx.x;
    if (piece >= pieces) continue;
    added[i] = x[first + piece];
    sums[i] = residual[first + piece];
    weights[i] = weight[piece];
  }

  float2 weighted[PER_THREAD][4];
  float squares = 0.0f;
  float largest = 0.0f;
  for (int i = 0; i < PER_THREAD; ++i) {
    for (int j = 0; j < 4; ++j) {
      __nv_bfloat162& pair = ((__nv_bfloat162*)&sums[i])[j];
      pair = __hadd2(pair, ((const __nv_bfloat162*)&added[i])[j]);
      const float2 sum = __bfloat1622float2(pair);
      const float2 factor = __bfloat1622float2(((const __nv_bfloat162*)&weights[i])[j]);
      weighted[i][j] = {sum.x * factor.x, sum.y * factor.y};
      squares += sum.x * sum.x + sum.y * sum.y;
      largest = fmaxf(largest, fmaxf(fabsf(weighted[i][j].x), fabsf(weighted[i][j].y)));
    }
    const int piece = i * blockDim.x + threadIdx.x;
    if (piece < pieces) residual[first + piece] = sums[i];
  }

  reduce_in_warp(squares, largest);
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = {squares, largest};
  __syncthreads();
  float2 row = threadIdx.x % 32 < blockDim.x / 32 ? parts[threadIdx.x % 32] : float2{};
  reduce_in_warp(row.x, row.y);
  const float norm = rsqrtf(row.x / (8 * pieces) + eps);
  const float peak = fmaxf(row.y * norm, 1e-4f);
  if (threadIdx.x == 0) scale[blockIdx.x] = peak / FP8_MAX;

  const float factor = norm * (FP8_MAX / peak);
  const auto quantise = [&](float2 pair) -> unsigned {
    return __nv_cvt_float2_to_fp8x2({pair.x * factor, pair.y * factor}, __NV_SATFINITE, __NV_E4M3);
  };
  for (int i = 0; i < PER_THREAD; ++i) {
    const int piece = i * blockDim.x + threadIdx.x;
    if (piece >= pieces) continue;
    y[first + piece] = {quantise(weighted[i][0]) | quantise(weighted[i][1]) << 16,
                        quantise(weighted[i][2]) | quantise(weighted[i][3]) << 16};
  }
}

void add_rmsnorm_quant(const bf16* x, bf16* residual, const bf16* weight, bf16*, __nv_fp8_e4m3* y, float* scale,
                       int rows, int cols, float eps, cudaStream_t stream) {
  const int pieces = cols / 8;
  const int warps = (pieces + 32 * PER_THREAD - 1) / (32 * PER_THREAD);
  fused_kernel<<<rows, 32 * warps, 0, stream>>>((const uint4*)x, (uint4*)residual, (const uint4*)weight, (uint2*)y,
                                                scale, pieces, eps);
}
