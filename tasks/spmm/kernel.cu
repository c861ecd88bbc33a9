#include <cuda_runtime.h>

constexpr int FEATURES_PER_BLOCK = 32;
constexpr int ROWS_PER_BLOCK = 8;

// Each thread sums one element of y. A warp shares a row, so its reads of x are coalesced.
__global__ void spmm_kernel(const int* row_start, const int* column, const float* value, const float* x, float* y,
                            int rows, int features) {
  const int row = blockIdx.x * ROWS_PER_BLOCK + threadIdx.y;
  const int feature = blockIdx.y * FEATURES_PER_BLOCK + threadIdx.x;
  if (row >= rows || feature >= features) return;
  float sum = 0.0f;
  for (int i = row_start[row]; i < row_start[row + 1]; ++i) sum += value[i] * x[column[i] * features + feature];
  y[row * features + feature] = sum;
}

void spmm(const int* row_start, const int* column, const float* value, const float* x, float* y, int rows, int cols,
          int nnz, int features, cudaStream_t stream) {
  const dim3 block(FEATURES_PER_BLOCK, ROWS_PER_BLOCK);
  const dim3 grid((rows + block.y - 1) / block.y, (features + block.x - 1) / block.x);
  spmm_kernel<<<grid, block, 0, stream>>>(row_start, column, value, x, y, rows, features);
}
