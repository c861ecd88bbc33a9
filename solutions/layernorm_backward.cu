// Model-written. One kernel reads dy and x once. A thread keeps to its columns while its block walks over rows, several
// at a time, so the sums down the columns stay in registers until the end.
#include <cuda_runtime.h>

constexpr int MOST_BLOCKS = 264;

__device__ float* elements(float4& vector) { return &vector.x; }

__device__ float2 warp_sum(float2 value) {
  for (int offset = 16; offset > 0; offset /= 2) {
    value.x += __shfl_xor_sync(0xffffffff, value.x, offset);
    value.y += __shfl_xor_sync(0xffffffff, value.y, offset);
  }
  return value;
}

__device__ void add_to(float4* total, float4 part) {
#if __CUDA_ARCH__ >= 900
  atomicAdd(total, part);
#else
  for (int e = 0; e < 4; ++e) atomicAdd((float*)total + e, elements(part)[e]);
#endif
}

template <int ROWS, int VECTORS>
__global__ void __launch_bounds__(256)
    backward_kernel(const float4* dy, const float4* x, const float4* gamma, const float* mean, const float* rstd,
                    float4* dx, float4* dgamma, float4* dbeta, int rows, int vectors, int rows_per_block) {
  __shared__ float2 parts[2][ROWS][8];  // Used by turns, so that a round needs one barrier.
  float4 weight[VECTORS], gamma_sum[VECTORS] = {}, beta_sum[VECTORS] = {};
  for (int i = 0; i < VECTORS; ++i) weight[i] = gamma[min(i * blockDim.x + threadIdx.x, vectors - 1)];

  rows = min(rows, (int)(blockIdx.x + 1) * rows_per_block);
  for (int top = blockIdx.x * rows_per_block, turn = 0; top < rows; top += ROWS, turn ^= 1) {
    float4 g[ROWS][VECTORS] = {}, z[ROWS][VECTORS] = {};
    float centre[ROWS], scale[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; ++r) {
      centre[r] = mean[min(top + r, rows - 1)];
      scale[r] = rstd[min(top + r, rows - 1)];
#pragma unroll
      for (int i = 0; i < VECTORS; ++i) {
        const int vector = i * blockDim.x + threadIdx.x;
        if (top + r >= rows || vector >= vectors) continue;
        g[r][i] = dy[(top + r) * vectors + vector];
        z[r][i] = x[(top + r) * vectors + vector];
      }
    }

#pragma unroll
    for (int r = 0; r < ROWS; ++r) {
      float2 sums{};
#pragma unroll
      for (int i = 0; i < VECTORS; ++i) {
        for (int e = 0; e < 4; ++e) {
          float& gradient = elements(g[r][i])[e];
          float& normed = elements(z[r][i])[e];
          normed = (normed - centre[r]) * scale[r];
          elements(gamma_sum[i])[e] += gradient * normed;
          elements(beta_sum[i])[e] += gradient;
          gradient *= elements(weight[i])[e];
          sums = {sums.x + gradient, sums.y + gradient * normed};
        }
      }
      sums = warp_sum(sums);
      if (threadIdx.x % 32 == 0) parts[turn][r][threadIdx.x / 32] = sums;
    }
    __syncthreads();

    const float share = 1.0f / (4 * vectors);
#pragma unroll
    for (int r = 0; r < ROWS; ++r) {
      float2 sums{};
#pragma unroll
      for (int warp = 0; warp < 8; ++warp) {
        if (warp < blockDim.x / 32) sums = {sums.x + parts[turn][r][warp].x, sums.y + parts[turn][r][warp].y};
      }
#pragma unroll
      for (int i = 0; i < VECTORS; ++i) {
        float4 result;
        for (int e = 0; e < 4; ++e) {
          elements(result)[e] = scale[r] * (elements(g[r][i])[e] - share * (sums.x + elements(z[r][i])[e] * sums.y));
        }
        const int vector = i * blockDim.x + threadIdx.x;
        if (top + r < rows && vector < vectors) dx[(top + r) * vectors + vector] = result;
      }
    }
  }

#pragma unroll
  for (int i = 0; i < VECTORS; ++i) {
    const int vector = i * blockDim.x + threadIdx.x;
    if (vector >= vectors) continue;
    add_to(dgamma + vector, gamma_sum[i]);
    add_to(dbeta + vector, beta_sum[i]);
  }
}

__global__ void clear_kernel(float* dgamma, float* dbeta, int cols) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col < cols) dgamma[col] = dbeta[col] = 0.0f;
}

void layernorm_backward(const float* dy, const float* x, const float* gamma, const float* mean, const float* rstd,
                        float* dx, float* dgamma, float* dbeta, int rows, int cols, cudaStream_t stream) {
  const int vectors = cols / 4;
  const bool narrow = vectors <= 256;
  const auto kernel = narrow ? backward_kernel<8, 1> : backward_kernel<1, 8>;
  const int rows_per_block = (rows + 8 * MOST_BLOCKS - 1) / (8 * MOST_BLOCKS) * 8;
  const int blocks = (rows + rows_per_block - 1) / rows_per_block;
  clear_kernel<<<(cols + 255) / 256, 256, 0, stream>>>(dgamma, dbeta, cols);
  kernel<<<blocks, min((vectors + 31) / 32 * 32, 256), 0, stream>>>(
      (const float4*)dy, (const float4*)x, (const float4*)gamma, mean, rstd, (float4*)dx, (float4*)dgamma,
      (float4*)dbeta, rows, vectors, rows_per_block);
}
