#include <cuda_runtime.h>

#define BLOCK_X 8
#define BLOCK_Y 8
#define BLOCK_Z 8

__global__ void diffuse_kernel(const float* u, float* next, int nx, int ny, int nz, float rate) {
  const int x = blockIdx.x * BLOCK_X + threadIdx.x;
  const int y = blockIdx.y * BLOCK_Y + threadIdx.y;
  const int z = blockIdx.z * BLOCK_Z + threadIdx.z;
  if (x >= nx || y >= ny || z >= nz) return;

  const int plane = nx * ny;
  const int i = z * plane + y * nx + x;
  const float centre = u[i];
  if (x == 0 || y == 0 || z == 0 || x == nx - 1 || y == ny - 1 || z == nz - 1) {
    next[i] = centre;
    return;
  }
  const float around = u[i - 1] + u[i + 1] + u[i - nx] + u[i + nx] + u[i - plane] + u[i + plane];
  next[i] = centre + rate * (around - 6.0f * centre);
}

void diffuse(const float* u, float* next, int nx, int ny, int nz, float rate, cudaStream_t stream) {
  const dim3 block(BLOCK_X, BLOCK_Y, BLOCK_Z);
  const dim3 grid((nx + BLOCK_X - 1) / BLOCK_X, (ny + BLOCK_Y - 1) / BLOCK_Y, (nz + BLOCK_Z - 1) / BLOCK_Z);
  diffuse_kernel<<<grid, block, 0, stream>>>(u, next, nx, ny, nz, rate);
}
