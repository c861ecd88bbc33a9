// Model-written. Each thread keeps the filter and a strip of 4×7 sums in registers, so that a value read from shared
// memory serves many of them. The patch arrives by asynchronous copies.
#include <cuda_pipeline.h>
#include <cuda_runtime.h>

constexpr int THREADS_X = 16;
constexpr int THREADS_Y = 8;
constexpr int ROWS_PER_THREAD = 7;
constexpr int TILE_X = THREADS_X * 4;
constexpr int TILE_Y = THREADS_Y * ROWS_PER_THREAD;

// The border on the left and right is 4 wide where 3 would do, to keep wide accesses aligned.
constexpr int PATCH_X = TILE_X + 8;
constexpr int PATCH_Y = TILE_Y + 6;

// VECTOR is 4 if that divides the width, and 1 otherwise.
template <int VECTOR>
__device__ void load_patch(float (&patch)[PATCH_Y][PATCH_X], const float* plane, int top, int left, int height,
                           int width) {
  for (int i = threadIdx.x * VECTOR; i < PATCH_Y * PATCH_X; i += THREADS_X * THREADS_Y * VECTOR) {
    const int row = top + i / PATCH_X - 3;
    const int col = left + i % PATCH_X - 4;
    float* to = &patch[i / PATCH_X][i % PATCH_X];
    if (row >= 0 && row < height && col >= 0 && col < width) {
      __pipeline_memcpy_async(to, &plane[row * width + col], VECTOR * sizeof(float));
    } else {
      for (int j = 0; j < VECTOR; ++j) to[j] = 0.0f;
    }
  }
  __pipeline_commit();
}

template <int VECTOR>
__global__ void __launch_bounds__(THREADS_X* THREADS_Y)
    depthwise_kernel(const float* x, const float* w, float* y, int channels, int height, int width) {
  __shared__ __align__(16) float patch[PATCH_Y][PATCH_X];
  const size_t plane = (size_t)blockIdx.x * height * width;
  const int left = blockIdx.y * TILE_X;
  const int top = blockIdx.z * TILE_Y;
  load_patch<VECTOR>(patch, x + plane, top, left, height, width);
  float taps[49];
  for (int i = 0; i < 49; ++i) taps[i] = w[blockIdx.x % channels * 49 + i];
  __pipeline_wait_prior(0);
  __syncthreads();

  const int own_row = threadIdx.x / THREADS_X * ROWS_PER_THREAD;
  const int own_col = threadIdx.x % THREADS_X * 4;
  if (top + own_row >= height || left + own_col >= width) return;
  float sums[ROWS_PER_THREAD][4] = {};
#pragma unroll
  for (int line = 0; line < ROWS_PER_THREAD + 6; ++line) {
    alignas(16) float values[12];
    for (int i = 0; i < 12; i += 4) *(float4*)&values[i] = *(const float4*)&patch[own_row + line][own_col + i];
#pragma unroll
    for (int row = 0; row < ROWS_PER_THREAD; ++row) {
      if (line < row || line > row + 6) continue;
      for (int q = 0; q < 7; ++q) {
        for (int col = 0; col < 4; ++col) sums[row][col] += taps[(line - row) * 7 + q] * values[col + q + 1];
      }
    }
  }

#pragma unroll
  for (int row = 0; row < ROWS_PER_THREAD; ++row) {
    if (top + own_row + row >= height) break;
    float* to = y + plane + (top + own_row + row) * width + left + own_col;
    if (VECTOR == 4) {
      *(float4*)to = {sums[row][0], sums[row][1], sums[row][2], sums[row][3]};
      continue;
    }
    for (int col = 0; col < 4; ++col) {
      if (left + own_col + col < width) to[col] = sums[row][col];
    }
  }
}

void depthwise_conv(const float* x, const float* w, float* y, int batch, int channels, int height, int width,
                    cudaStream_t stream) {
  const dim3 grid(batch * channels, (width + TILE_X - 1) / TILE_X, (height + TILE_Y - 1) / TILE_Y);
  if (width % 4 == 0) {
    depthwise_kernel<4><<<grid, THREADS_X * THREADS_Y, 0, stream>>>(x, w, y, channels, height, width);
  } else {
    depthwise_kernel<1><<<grid, THREADS_X * THREADS_Y, 0, stream>>>(x, w, y, channels, height, width);
  }
}
