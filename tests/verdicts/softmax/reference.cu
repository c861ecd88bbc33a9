__global__ void exact(const double* x, double* y, int rows, int cols) {
  if (threadIdx.x >= rows) return;
  const int first = threadIdx.x * cols;
  double top = x[first], sum = 0;
  for (int i = first; i < first + cols; ++i) top = fmax(top, x[i]);
  for (int i = first; i < first + cols; ++i) sum += y[i] = exp(x[i] - top);
  for (int i = first; i < first + cols; ++i) y[i] /= sum;
}

void softmax(const double* x, double* y, int rows, int cols) { exact<<<1, 64>>>(x, y, rows, cols); }
