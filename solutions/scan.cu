// Model-written. One pass, by Merrill and Garland's decoupled look-back: each tile publishes its total, and then adds
// up those before it until it meets a tile that already knows its prefix.
#include <cuda_runtime.h>

constexpr int WARPS = 8;
constexpr int VECTORS_PER_THREAD = 8;
constexpr int TILE = WARPS * VECTORS_PER_THREAD * 32 * 4;
constexpr unsigned ALL_LANES = 0xffffffff;

// A sum shares one word with its status, so that no fence is needed between them.
using Word = unsigned long long;
enum Status : unsigned { NOT_READY, TILE_TOTAL, PREFIX };

__device__ void publish(volatile Word& word, Status status, float sum) {
  word = (Word)status << 32 | __float_as_uint(sum);
}

__device__ float warp_scan(float value) {
  for (int offset = 1; offset < 32; offset *= 2) {
    const float before = __shfl_up_sync(ALL_LANES, value, offset);
    if (threadIdx.x % 32 >= offset) value += before;
  }
  return value;
}

// The sum of all earlier tiles. One warp looks at 32 of them at a time, the nearest in lane 0.
__device__ float look_back(const volatile Word* words, int tile) {
  float sum = 0.0f;
  for (int other = tile - 1 - (int)threadIdx.x;; other -= 32) {
    Word word = other >= 0 ? NOT_READY : (Word)PREFIX << 32;
    while (word >> 32 == NOT_READY) word = words[other];
    const unsigned prefixes = __ballot_sync(ALL_LANES, word >> 32 == PREFIX);
    const int last = prefixes != 0 ? __ffs(prefixes) - 1 : 31;
    sum += __shfl_sync(ALL_LANES, warp_scan(__uint_as_float((unsigned)word)), last);
    if (prefixes != 0) return sum;
  }
}

__device__ float4 load_four(const float* x, int i, int n) {
  if (i + 4 <= n) return *(const float4*)&x[i];
  return {i < n ? x[i] : 0.0f, i + 1 < n ? x[i + 1] : 0.0f, i + 2 < n ? x[i + 2] : 0.0f, 0.0f};
}

__device__ void store_four(float* y, int i, int n, float4 values) {
  if (i + 4 <= n) {
    *(float4*)&y[i] = values;
    return;
  }
  if (i < n) y[i] = values.x;
  if (i + 1 < n) y[i + 1] = values.y;
  if (i + 2 < n) y[i + 2] = values.z;
}

__device__ float4 plus(float4 values, float sum) {
  return {values.x + sum, values.y + sum, values.z + sum, values.w + sum};
}

// Tiles are handed out by tickets, so that a block only waits for blocks that have started.
__global__ void __launch_bounds__(WARPS * 32) scan_kernel(const float* x, float* y, Word* words, int* tickets, int n) {
  __shared__ int tile;
  __shared__ float warp_totals[WARPS];
  __shared__ float earlier_tiles;
  const int lane = threadIdx.x % 32;
  const int warp = threadIdx.x / 32;
  if (threadIdx.x == 0) tile = atomicAdd(tickets, 1);
  __syncthreads();
  const int first = tile * TILE + warp * (TILE / WARPS) + lane * 4;

  float4 values[VECTORS_PER_THREAD];
  for (int i = 0; i < VECTORS_PER_THREAD; ++i) values[i] = load_four(x, first + i * 128, n);
  float carry = 0.0f;
#pragma unroll
  for (float4& own : values) {
    own.y += own.x;
    own.z += own.y;
    own.w += own.z;
    const float through_lane = warp_scan(own.w);
    const float before = __shfl_up_sync(ALL_LANES, through_lane, 1);
    own = plus(own, lane > 0 ? carry + before : carry);
    carry += __shfl_sync(ALL_LANES, through_lane, 31);
  }
  if (lane == 0) warp_totals[warp] = carry;
  __syncthreads();

  const float through_warp = warp_scan(lane < WARPS ? warp_totals[lane] : 0.0f);
  const float earlier_warps = warp > 0 ? __shfl_sync(ALL_LANES, through_warp, warp - 1) : 0.0f;
  if (warp == 0) {
    if (lane == 31) publish(words[tile], TILE_TOTAL, through_warp);
    const float sum = look_back(words, tile);
    if (lane == 31) {
      publish(words[tile], PREFIX, sum + through_warp);
      earlier_tiles = sum;
    }
  }
  __syncthreads();
  const float offset = earlier_tiles + earlier_warps;
  for (int i = 0; i < VECTORS_PER_THREAD; ++i) store_four(y, first + i * 128, n, plus(values[i], offset));
}

void scan(const float* x, float* y, int n, cudaStream_t stream) {
  const int tiles = (n + TILE - 1) / TILE;
  const size_t bytes = (tiles + 1) * sizeof(Word);
  Word* words = nullptr;
  cudaMallocAsync(&words, bytes, stream);
  cudaMemsetAsync(words, 0, bytes, stream);
  scan_kernel<<<tiles, WARPS * 32, 0, stream>>>(x, y, words, (int*)&words[tiles], n);
  cudaFreeAsync(words, stream);
}
