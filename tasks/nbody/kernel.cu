#include <cuda_runtime.h>

constexpr int BLOCK_SIZE = 256;

// Each thread sums the pull on one target. The sources pass through shared memory a tile at a time.
__global__ void nbody_kernel(const float3* target, const float3* source, const float* mass, float3* acceleration,
                             int targets, int sources, float softening) {
  __shared__ float3 positions[BLOCK_SIZE];
  __shared__ float masses[BLOCK_SIZE];
  const int i = blockIdx.x * BLOCK_SIZE + threadIdx.x;
  const float3 own = target[min(i, targets - 1)];

  float3 sum = {0.0f, 0.0f, 0.0f};
  for (int start = 0; start < sources; start += BLOCK_SIZE) {
    const int count = min(BLOCK_SIZE, sources - start);
    if (threadIdx.x < count) {
      positions[threadIdx.x] = source[start + threadIdx.x];
      masses[threadIdx.x] = mass[start + threadIdx.x];
    }
    __syncthreads();
    for (int j = 0; j < count; ++j) {
      const float dx = positions[j].x - own.x;
      const float dy = positions[j].y - own.y;
      const float dz = positions[j].z - own.z;
      const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + softening * softening);
      const float pull = masses[j] * inverse * inverse * inverse;
      sum.x += pull * dx;
      sum.y += pull * dy;
      sum.z += pull * dz;
    }
    __syncthreads();
  }
  if (i < targets) acceleration[i] = sum;
}

void nbody(const float* target, const float* source, const float* mass, float* acceleration, int targets, int sources,
           float softening, cudaStream_t stream) {
  nbody_kernel<<<(targets + BLOCK_SIZE - 1) / BLOCK_SIZE, BLOCK_SIZE, 0, stream>>>(
      (const float3*)target, (const float3*)source, mass, (float3*)acceleration, targets, sources, softening);
}
