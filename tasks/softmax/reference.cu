__global__ void one_row_each(const double* x, double* y, int rows, int cols) {
  const size_t row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  x += row * cols;
  y += row * cols;
  double largest = x[0];
  for (int i = 0; i < cols; ++i) largest = fmax(largest, x[i]);
  double sum = 0;
  for (int i = 0; i < cols; ++i) sum += y[i] = exp(x[i] - largest);
  for (int i = 0; i < cols; ++i) y[i] /= sum;
}

void softmax(const double* x, double* y, int rows, int cols, cudaStream_t stream) {
  one_row_each<<<(rows + 31) / 32, 32, 0, stream>>>(x, y, rows, cols);
}
