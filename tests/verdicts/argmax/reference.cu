__global__ void exact(const double* x, int* best, int cols) {
  const double* row = x + threadIdx.x * cols;
  int found = 0;
  for (int i = 1; i < cols; ++i) found = row[i] > row[found] ? i : found;
  best[threadIdx.x] = found;
}

void argmax(const double* x, int* best, int rows, int cols) { exact<<<1, rows>>>(x, best, cols); }
