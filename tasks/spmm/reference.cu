__global__ void one_element_each(const int* row_start, const int* column, const double* value, const double* x,
                                 double* y, int rows, int features) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows * features) return;
  const int row = i / features;
  double sum = 0;
  for (int entry = row_start[row]; entry < row_start[row + 1]; ++entry) {
    sum += value[entry] * x[column[entry] * features + i % features];
  }
  y[i] = sum;
}

void spmm(const int* row_start, const int* column, const double* value, const double* x, double* y, int rows, int, int,
          int features, cudaStream_t stream) {
  one_element_each<<<(rows * features + 255) / 256, 256, 0, stream>>>(row_start, column, value, x, y, rows, features);
}
