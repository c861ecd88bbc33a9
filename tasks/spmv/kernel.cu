#include <cuda_runtime.h>

constexpr int BLOCK = 256;

// Each thread sums one row.
__global__ void spmv_kernel(const int* row_start, const int* column, const float* value, const float* x, float* y,
                            int rows) {
  const int row = blockIdx.x * BLOCK + threadIdx.x;
  if (row >= rows) return;
  float sum = 0.0f;
  for (int i = row_start[row]; i < row_start[row + 1]; ++i) sum += value[i] * x[column[i]];
  y[row] = sum;
}

void spmv(const int* row_start, const int* column, const float* value, const float* x, float* y, int rows, int cols,
          int nnz, cudaStream_t stream) {
  spmv_kernel<<<(rows + BLOCK - 1) / BLOCK, BLOCK, 0, stream>>>(row_start, column, value, x, y, rows);
}
