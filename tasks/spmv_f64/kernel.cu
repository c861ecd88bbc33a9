#include <cuda_runtime.h>

constexpr int THREADS_PER_ROW = 32;
constexpr int ROWS_PER_BLOCK = 8;

// A warp, or a part of one, sums each row.
__global__ void residual_kernel(const int* row_start, const int* column, const double* value, const double* x,
                                const double* b, double* r, int rows) {
  const int row = blockIdx.x * ROWS_PER_BLOCK + threadIdx.y;
  double sum = 0.0;
  if (row < rows) {
    for (int i = row_start[row] + threadIdx.x; i < row_start[row + 1]; i += THREADS_PER_ROW) {
      sum += value[i] * x[column[i]];
    }
  }
  for (int offset = THREADS_PER_ROW / 2; offset > 0; offset /= 2) sum += __shfl_down_sync(0xffffffff, sum, offset);
  if (row < rows && threadIdx.x == 0) r[row] = b[row] - sum;
}

void residual(const int* row_start, const int* column, const double* value, const double* x, const double* b, double* r,
              int rows, int cols, int nnz, cudaStream_t stream) {
  const int blocks = (rows + ROWS_PER_BLOCK - 1) / ROWS_PER_BLOCK;
  const dim3 block(THREADS_PER_ROW, ROWS_PER_BLOCK);
  residual_kernel<<<blocks, block, 0, stream>>>(row_start, column, value, x, b, r, rows);
}
