__global__ void one_row_each(const double* w, const double* x, double* y, int rows, int cols) {
  const size_t row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  double sum = 0;
  for (int col = 0; col < cols; ++col) sum += w[row * cols + col] * x[col];
  y[row] = sum;
}

void gemv(const double* w, const double* x, double* y, int rows, int cols, cudaStream_t stream) {
  one_row_each<<<(rows + 31) / 32, 32, 0, stream>>>(w, x, y, rows, cols);
}
