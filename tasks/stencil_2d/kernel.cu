#include <cuda_runtime.h>

constexpr int BLOCK_X = 32;
constexpr int BLOCK_Y = 8;

__global__ void sweep_kernel(const double* u, double* next, int nx, int ny) {
  const int x = blockIdx.x * BLOCK_X + threadIdx.x;
  const int y = blockIdx.y * BLOCK_Y + threadIdx.y;
  if (x >= nx || y >= ny) return;
  const int i = y * nx + x;
  const bool is_inner = x > 0 && y > 0 && x < nx - 1 && y < ny - 1;
  next[i] = is_inner ? 0.25 * (u[i - 1] + u[i + 1] + u[i - nx] + u[i + nx]) : u[i];
}

// Sweeps write the result and a spare grid in turn, so that the last one writes the result.
void jacobi(const double* u, double* result, int nx, int ny, int sweeps, cudaStream_t stream) {
  const dim3 grid((nx + BLOCK_X - 1) / BLOCK_X, (ny + BLOCK_Y - 1) / BLOCK_Y);
  double* spare = nullptr;
  cudaMallocAsync(&spare, sizeof(double) * nx * ny, stream);
  for (int left = sweeps; left > 0; --left) {
    double* next = left % 2 == 1 ? result : spare;
    sweep_kernel<<<grid, dim3(BLOCK_X, BLOCK_Y), 0, stream>>>(u, next, nx, ny);
    u = next;
  }
  cudaFreeAsync(spare, stream);
}
