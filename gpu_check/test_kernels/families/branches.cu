#include "family.cuh"

__device__ __noinline__ unsigned common_divisor(unsigned a, unsigned b) {
  while (b != 0) {
    const unsigned rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

__device__ __noinline__ unsigned pick(unsigned choice, unsigned a, unsigned b) {
  switch (choice % 6) {
    case 0:
      return a + b;
    case 1:
      return a * b;
    case 2:
      return common_divisor(a % 100, 60);
    case 4:
      return __brev(b);
    default:
      return ~a;
  }
}

__global__ void branches(const unsigned* x, unsigned* exact, float* close) {
  Thread t(x, exact, close);
  const unsigned divisor = common_divisor(t.a, t.b);
  // The barriers bring each warp together again, so that its stores are counted alike wherever it would have met.
  __syncthreads();
  t.put(divisor);
  const unsigned picked = pick(t.c, t.a, t.b);
  __syncthreads();
  t.put(picked);

  unsigned steps = 0;
  for (unsigned value = t.a % 64 + 1; value != 1; ++steps) {
    if (steps == t.b % 128) break;
    value = value % 2 == 0 ? value / 2 : 3 * value + 1;
  }
  __syncthreads();
  t.put(steps);
  if (t.c & 1) return;
  t.put(t.a);
}

void run(const unsigned* x, unsigned* exact, float* close, cudaStream_t stream) {
  branches<<<THREADS / BLOCK, BLOCK, 0, stream>>>(x, exact, close);
}
