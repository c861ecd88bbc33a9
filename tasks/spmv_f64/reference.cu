__global__ void one_row_each(const int* row_start, const int* column, const double* value, const double* x,
                             const double* b, double* r, int rows) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  double sum = 0;
  for (int i = row_start[row]; i < row_start[row + 1]; ++i) sum += value[i] * x[column[i]];
  r[row] = b[row] - sum;
}

void residual(const int* row_start, const int* column, const double* value, const double* x, const double* b, double* r,
              int rows, int, int, cudaStream_t stream) {
  one_row_each<<<(rows + 255) / 256, 256, 0, stream>>>(row_start, column, value, x, b, r, rows);
}
