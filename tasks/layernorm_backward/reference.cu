__global__ void one_row_each(const double* dy, const double* x, const double* gamma, const double* mean,
                             const double* rstd, double* dx, int rows, int cols) {
  const size_t row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  dy += row * cols;
  x += row * cols;
  dx += row * cols;
  const double centre = mean[row];
  const double scale = rstd[row];
  double average_g = 0;
  double average_gz = 0;
  for (int i = 0; i < cols; ++i) {
    average_g += dy[i] * gamma[i];
    average_gz += dy[i] * gamma[i] * ((x[i] - centre) * scale);
  }
  average_g /= cols;
  average_gz /= cols;
  for (int i = 0; i < cols; ++i) dx[i] = scale * (dy[i] * gamma[i] - average_g - (x[i] - centre) * scale * average_gz);
}

__global__ void one_column_each(const double* dy, const double* x, const double* mean, const double* rstd,
                                double* dgamma, double* dbeta, int rows, int cols) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= cols) return;
  double gamma_sum = 0;
  double beta_sum = 0;
  for (size_t row = 0; row < rows; ++row) {
    gamma_sum += dy[row * cols + col] * ((x[row * cols + col] - mean[row]) * rstd[row]);
    beta_sum += dy[row * cols + col];
  }
  dgamma[col] = gamma_sum;
  dbeta[col] = beta_sum;
}

void layernorm_backward(const double* dy, const double* x, const double* gamma, const double* mean, const double* rstd,
                        double* dx, double* dgamma, double* dbeta, int rows, int cols, cudaStream_t stream) {
  one_row_each<<<(rows + 31) / 32, 32, 0, stream>>>(dy, x, gamma, mean, rstd, dx, rows, cols);
  one_column_each<<<(cols + 31) / 32, 32, 0, stream>>>(dy, x, mean, rstd, dgamma, dbeta, rows, cols);
}
