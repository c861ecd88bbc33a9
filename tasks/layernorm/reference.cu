__global__ void one_row_each(const double* x, const double* gamma, const double* beta, double* y, int rows, int cols,
                             double eps) {
  const size_t row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  x += row * cols;
  y += row * cols;
  double mean = 0;
  for (int i = 0; i < cols; ++i) mean += x[i];
  mean /= cols;
  double squares = 0;
  for (int i = 0; i < cols; ++i) squares += (x[i] - mean) * (x[i] - mean);
  const double deviation = sqrt(squares / cols + eps);
  for (int i = 0; i < cols; ++i) y[i] = (x[i] - mean) / deviation * gamma[i] + beta[i];
}

void layernorm(const double* x, const double* gamma, const double* beta, double* y, int rows, int cols, double eps,
               cudaStream_t stream) {
  one_row_each<<<(rows + 31) / 32, 32, 0, stream>>>(x, gamma, beta, y, rows, cols, eps);
}
