__global__ void exact(const unsigned char* x, unsigned char* y, size_t count) {
  const size_t i = blockIdx.x * size_t{256} + threadIdx.x;
  if (i < count) y[i] = ~x[i];
}

void invert(const unsigned char* x, unsigned char* y, int rows, int cols) {
  const size_t count = size_t(rows) * cols;
  exact<<<count / 256 + 1, 256>>>(x, y, count);
}
