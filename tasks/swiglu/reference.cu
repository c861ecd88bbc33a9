__global__ void one_element_each(const double* x, double* y, int cols) {
  const int col = blockIdx.y * blockDim.x + threadIdx.x;
  if (col >= cols) return;
  const size_t first = (size_t)blockIdx.x * cols;
  const double* gate = x + 2 * first;
  const double* up = gate + cols;
  y[first + col] = up[col] * gate[col] / (1 + exp(-gate[col]));
}

void swiglu(const double* x, double* y, int rows, int cols, cudaStream_t stream) {
  one_element_each<<<dim3(rows, (cols + 255) / 256), 256, 0, stream>>>(x, y, cols);
}
