#include <cuda_runtime.h>

__global__ void by_rows(const unsigned char* x, unsigned char* y, int cols) {
  const size_t first = size_t(blockIdx.x) * cols;
  for (int i = threadIdx.x; i < cols; i += 128) y[first + i] = 255 - x[first + i];
}

void invert(const unsigned char* x, unsigned char* y, int rows, int cols) {
  const dim3 grid(rows);
  by_rows<<<grid, 128>>>(x, y, cols);
}
