__global__ void one_element_each(const double* x, double* y, int rows, int cols) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows * cols) y[i % cols * rows + i / cols] = x[i];
}

void transpose(const double* x, double* y, int rows, int cols, cudaStream_t stream) {
  one_element_each<<<(rows * cols + 255) / 256, 256, 0, stream>>>(x, y, rows, cols);
}
