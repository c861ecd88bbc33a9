__global__ void one_row_each(const double* x, const double* weight, double* y, int rows, int cols, double eps) {
  const size_t row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  x += row * cols;
  y += row * cols;
  double squares = 0;
  for (int i = 0; i < cols; ++i) squares += x[i] * x[i];
  const double rms = sqrt(squares / cols + eps);
  for (int i = 0; i < cols; ++i) y[i] = x[i] * weight[i] / rms;
}

void rmsnorm(const double* x, const double* weight, double* y, int rows, int cols, double eps, cudaStream_t stream) {
  one_row_each<<<(rows + 31) / 32, 32, 0, stream>>>(x, weight, y, rows, cols, eps);
}
