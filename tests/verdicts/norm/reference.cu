__global__ void exact(const double* x, double* y) {
  const double* row = x + blockIdx.x * 32;
  double mean = 0, variance = 0;
  for (int i = 0; i < 32; ++i) mean += row[i] / 32;
  for (int i = 0; i < 32; ++i) variance += (row[i] - mean) * (row[i] - mean) / 32;
  y[blockIdx.x * 32 + threadIdx.x] = (row[threadIdx.x] - mean) / sqrt(variance + 1e-5);
}

void normalise(const double* x, double* y, int rows) { exact<<<rows, 32>>>(x, y); }
