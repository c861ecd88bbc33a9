#include <cuda_runtime.h>

constexpr int KEYS_PER_WARP = 2048;
constexpr unsigned ALL_LANES = 0xffffffff;

__device__ int digit_of(unsigned key, int shift) { return (key >> shift) & 255; }

// The sum of the values of the lanes before this one, plus `carry`, which then grows by all of them.
__device__ int warp_offset(int value, int& carry) {
  int sum = value;
  for (int offset = 1; offset < 32; offset *= 2) {
    const int before = __shfl_up_sync(ALL_LANES, sum, offset);
    if (threadIdx.x >= offset) sum += before;
  }
  const int result = carry + sum - value;
  carry += __shfl_sync(ALL_LANES, sum, 31);
  return result;
}

// Each warp counts the digits in its segment of the keys.
__global__ void count_digits(const unsigned* keys, int* counts, int n, int shift) {
  __shared__ int own[256];
  for (int digit = threadIdx.x; digit < 256; digit += 32) own[digit] = 0;
  __syncwarp();
  const int start = blockIdx.x * KEYS_PER_WARP;
  const int end = min(start + KEYS_PER_WARP, n);
  for (int i = start + threadIdx.x; i < end; i += 32) atomicAdd(&own[digit_of(keys[i], shift)], 1);
  __syncwarp();
  for (int digit = threadIdx.x; digit < 256; digit += 32) counts[(size_t)digit * gridDim.x + blockIdx.x] = own[digit];
}

// Each warp turns one digit's counts into the number of such keys in earlier segments.
__global__ void scan_counts(int* counts, int* totals, int segments) {
  int* row = counts + (size_t)blockIdx.x * segments;
  int total = 0;
  for (int start = 0; start < segments; start += 32) {
    const int i = start + threadIdx.x;
    const int earlier = warp_offset(i < segments ? row[i] : 0, total);
    if (i < segments) row[i] = earlier;
  }
  if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

// Each warp moves its segment, 32 keys at a time. Lanes that hold the same digit take its next places in order.
__global__ void scatter_keys(const unsigned* keys, unsigned* sorted, const int* counts, const int* totals, int n,
                             int shift) {
  __shared__ int next[256];
  int smaller = 0;
  for (int digit = threadIdx.x; digit < 256; digit += 32) {
    next[digit] = warp_offset(totals[digit], smaller) + counts[(size_t)digit * gridDim.x + blockIdx.x];
  }
  __syncwarp();

  const int first = blockIdx.x * KEYS_PER_WARP;
  for (int start = first; start < min(first + KEYS_PER_WARP, n); start += 32) {
    const int i = start + threadIdx.x;
    const unsigned key = i < n ? keys[i] : 0;
    const int digit = i < n ? digit_of(key, shift) : -1;
    const unsigned peers = __match_any_sync(ALL_LANES, digit);
    const int rank = __popc(peers & ((1u << threadIdx.x) - 1));
    if (i < n) sorted[next[digit] + rank] = key;
    __syncwarp();
    if (i < n && rank == 0) next[digit] += __popc(peers);
    __syncwarp();
  }
}

void radix_pass(const unsigned* keys, unsigned* sorted, int n, int shift, cudaStream_t stream) {
  const int segments = (n + KEYS_PER_WARP - 1) / KEYS_PER_WARP;
  int* totals = nullptr;
  cudaMallocAsync(&totals, 256 * sizeof(int) * (1 + segments), stream);
  int* counts = totals + 256;
  count_digits<<<segments, 32, 0, stream>>>(keys, counts, n, shift);
  scan_counts<<<256, 32, 0, stream>>>(counts, totals, segments);
  scatter_keys<<<segments, 32, 0, stream>>>(keys, sorted, counts, totals, n, shift);
  cudaFreeAsync(totals, stream);
}
