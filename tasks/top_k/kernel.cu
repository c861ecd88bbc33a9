#include <cuda_runtime.h>
#include <limits.h>
#include <math.h>

constexpr int BLOCK_SIZE = 256;
constexpr int WARPS = BLOCK_SIZE / 32;

struct Entry {
  float value;
  int column;
};

// Equal values go by their columns, so that all entries of a row have an order.
__device__ bool precedes(Entry a, Entry b) { return a.value > b.value || (a.value == b.value && a.column < b.column); }

// Of this thread's columns, the first entry that comes after `taken`.
__device__ Entry next_after(Entry taken, const float* row, int cols) {
  Entry best = {-INFINITY, INT_MAX};
  for (int column = threadIdx.x; column < cols; column += BLOCK_SIZE) {
    const Entry entry = {row[column], column};
    if (precedes(taken, entry) && precedes(entry, best)) best = entry;
  }
  return best;
}

__device__ Entry first_in_block(Entry entry) {
  __shared__ Entry firsts[WARPS];
  for (int offset = 16; offset > 0; offset /= 2) {
    const Entry other = {__shfl_xor_sync(0xffffffff, entry.value, offset),
                         __shfl_xor_sync(0xffffffff, entry.column, offset)};
    if (precedes(other, entry)) entry = other;
  }
  if (threadIdx.x % 32 == 0) firsts[threadIdx.x / 32] = entry;
  __syncthreads();
  for (int warp = 0; warp < WARPS; ++warp) {
    if (precedes(firsts[warp], entry)) entry = firsts[warp];
  }
  __syncthreads();
  return entry;
}

// One block for each row. Every thread offers its best entry, and only the one that wins a round looks for another.
__global__ void top_k_kernel(const float* x, float* values, int* columns, int cols, int k) {
  const float* row = x + (size_t)blockIdx.x * cols;
  Entry offer = next_after({INFINITY, -1}, row, cols);
  for (int place = 0; place < k; ++place) {
    if (first_in_block(offer).column != offer.column) continue;
    values[blockIdx.x * k + place] = offer.value;
    columns[blockIdx.x * k + place] = offer.column;
    offer = next_after(offer, row, cols);
  }
}

void top_k(const float* x, float* values, int* columns, int rows, int cols, int k, cudaStream_t stream) {
  top_k_kernel<<<rows, BLOCK_SIZE, 0, stream>>>(x, values, columns, cols, k);
}
