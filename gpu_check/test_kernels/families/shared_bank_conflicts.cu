#include "family.cuh"

__global__ void shared_bank_conflicts(const unsigned* x, unsigned* exact, float* close) {
  Thread t(x, exact, close);
  __shared__ unsigned words[32 * 33];
  for (int i = threadIdx.x; i < 32 * 33; i += BLOCK) words[i] = t.a + i;
  __syncthreads();
  // Many rounds, since a card also counts conflicts with the traffic of global memory. Volatile keeps each load.
  const volatile unsigned* loaded = words;
  const unsigned lane = threadIdx.x % 32;
  for (unsigned stride = 0; stride <= 33; ++stride) {
    unsigned sum = 0;
    for (unsigned round = 0; round < 8; ++round) sum += loaded[lane * stride + round];
    t.put(sum);
  }
}

void run(const unsigned* x, unsigned* exact, float* close, cudaStream_t stream) {
  shared_bank_conflicts<<<THREADS / BLOCK, BLOCK, 0, stream>>>(x, exact, close);
}
