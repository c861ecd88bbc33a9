__global__ void one_element_each(const double* x, const double* bias, double* y, int count, int cols) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const double v = x[i] + bias[i % cols];
  y[i] = 0.5 * v * (1 + tanh(0.7978845608028654 * (v + 0.044715 * v * v * v)));
}

void bias_gelu(const double* x, const double* bias, double* y, int rows, int cols, cudaStream_t stream) {
  one_element_each<<<(rows * cols + 255) / 256, 256, 0, stream>>>(x, bias, y, rows * cols, cols);
}
