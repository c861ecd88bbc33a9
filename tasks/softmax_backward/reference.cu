__global__ void one_row_each(const double* y, const double* dy, double* dx, int rows, int cols) {
  const size_t row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  y += row * cols;
  dy += row * cols;
  dx += row * cols;
  double sum = 0;
  for (int i = 0; i < cols; ++i) sum += y[i] * dy[i];
  for (int i = 0; i < cols; ++i) dx[i] = y[i] * (dy[i] - sum);
}

void softmax_backward(const double* y, const double* dy, double* dx, int rows, int cols, cudaStream_t stream) {
  one_row_each<<<(rows + 31) / 32, 32, 0, stream>>>(y, dy, dx, rows, cols);
}
