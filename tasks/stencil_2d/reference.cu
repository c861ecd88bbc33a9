__global__ void one_cell_each(const double* u, double* next, int nx, int ny) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= nx * ny) return;
  const int x = i % nx;
  const int y = i / nx;
  if (x == 0 || y == 0 || x == nx - 1 || y == ny - 1) {
    next[i] = u[i];
  } else {
    next[i] = (u[i - nx] + u[i - 1] + u[i + 1] + u[i + nx]) / 4;
  }
}

void jacobi(const double* u, double* result, int nx, int ny, int sweeps, cudaStream_t stream) {
  const size_t bytes = sizeof(double) * nx * ny;
  double* before = nullptr;
  cudaMalloc(&before, bytes);
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    if (sweep > 0) cudaMemcpyAsync(before, result, bytes, cudaMemcpyDeviceToDevice, stream);
    one_cell_each<<<(nx * ny + 255) / 256, 256, 0, stream>>>(sweep > 0 ? before : u, result, nx, ny);
  }
  cudaFree(before);
}
