__global__ void one_row_each(const double* x, double* residual, const double* weight, double* y, double* scale,
                             int rows, int cols, double eps) {
  const size_t row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  x += row * cols;
  residual += row * cols;
  y += row * cols;
  double squares = 0;
  double largest = 0;
  for (int i = 0; i < cols; ++i) {
    const double sum = residual[i] += x[i];
    squares += sum * sum;
    largest = fmax(largest, fabs(sum * weight[i]));
  }
  const double rms = sqrt(squares / cols + eps);
  const double step = scale[row] = fmax(largest / rms, 1e-4) / 448;
  for (int i = 0; i < cols; ++i) y[i] = residual[i] * weight[i] / (rms * step);
}

void add_rmsnorm_quant(const double* x, double* residual, const double* weight, double*, double* y, double* scale,
                       int rows, int cols, double eps, cudaStream_t stream) {
  one_row_each<<<(rows + 31) / 32, 32, 0, stream>>>(x, residual, weight, y, scale, rows, cols, eps);
}
