__global__ void one_element_each(const double* x, const double* bias, const bool* keep, const double* residual,
                                 double* y, int count, int cols, double rate) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const double h = x[i] + bias[i % cols];
  const double g = 0.5 * h * (1 + tanh(0.7978845608028654 * (h + 0.044715 * h * h * h)));
  y[i] = residual[i] + (keep[i] ? g / (1 - rate) : 0);
}

void bias_gelu_dropout(const double* x, const double* bias, const bool* keep, const double* residual, double*,
                       double* y, int rows, int cols, double rate, cudaStream_t stream) {
  one_element_each<<<(rows * cols + 255) / 256, 256, 0, stream>>>(x, bias, keep, residual, y, rows * cols, cols, rate);
}
