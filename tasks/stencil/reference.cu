__global__ void one_cell_each(const double* u, double* next, int nx, int ny, int nz, double rate) {
  const int plane = nx * ny;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= plane * nz) return;
  const int x = i % nx;
  const int y = i / nx % ny;
  const int z = i / plane;
  next[i] = u[i];
  if (x == 0 || y == 0 || z == 0 || x == nx - 1 || y == ny - 1 || z == nz - 1) return;
  next[i] += rate * (u[i - 1] + u[i + 1] + u[i - nx] + u[i + nx] + u[i - plane] + u[i + plane] - 6 * u[i]);
}

void diffuse(const double* u, double* next, int nx, int ny, int nz, double rate, cudaStream_t stream) {
  one_cell_each<<<(nx * ny * nz + 255) / 256, 256, 0, stream>>>(u, next, nx, ny, nz, rate);
}
