#include <cuda_runtime.h>
#include <math.h>

constexpr int BLOCK_SIZE = 128;

// Each thread tries every centre for one point. The block's points wait in shared memory, in rows of an odd length, so
// that they lie in different banks.
__global__ void assign_kernel(const float* point, const float* centre, int* label, float* distance, int points,
                              int centres, int dim) {
  extern __shared__ float tile[];
  const int pitch = dim | 1;
  const int first = blockIdx.x * BLOCK_SIZE;
  const int count = min(BLOCK_SIZE, points - first);
  for (int i = threadIdx.x; i < count * dim; i += BLOCK_SIZE) tile[i / dim * pitch + i % dim] = point[first * dim + i];
  __syncthreads();
  if (threadIdx.x >= count) return;

  const float* own = tile + threadIdx.x * pitch;
  float least = INFINITY;
  int nearest = 0;
  for (int c = 0; c < centres; ++c) {
    float squared = 0.0f;
    for (int d = 0; d < dim; ++d) {
      const float difference = own[d] - centre[c * dim + d];
      squared += difference * difference;
    }
    if (squared < least) {
      least = squared;
      nearest = c;
    }
  }
  label[first + threadIdx.x] = nearest;
  distance[first + threadIdx.x] = least;
}

void kmeans_assign(const float* point, const float* centre, int* label, float* distance, int points, int centres,
                   int dim, cudaStream_t stream) {
  const int blocks = (points + BLOCK_SIZE - 1) / BLOCK_SIZE;
  const size_t shared_bytes = BLOCK_SIZE * (dim | 1) * sizeof(float);
  assign_kernel<<<blocks, BLOCK_SIZE, shared_bytes, stream>>>(point, centre, label, distance, points, centres, dim);
}
