#include "family.cuh"

// Only operations whose order changes nothing. Eight threads share each word.
__device__ void combine(const Thread& t, unsigned* word, int stride) {
  atomicAdd(word, t.a);
  atomicMin(reinterpret_cast<int*>(word + stride), static_cast<int>(t.b));
  atomicMax(word + 2 * stride, t.c);
  atomicXor(word + 3 * stride, t.a);
  atomicInc(word + 4 * stride, 5);
  atomicAdd(reinterpret_cast<float*>(word + 5 * stride), t.a % 1024 * 0.25f);
}

__global__ void atomics(const unsigned* x, unsigned* exact, float* close) {
  Thread t(x, exact, close);
  __shared__ unsigned words[6][BLOCK];
  for (int row = 0; row < 6; ++row) {
    words[row][threadIdx.x] = 0;
    t.put(0);
  }
  __syncthreads();
  combine(t, &words[0][threadIdx.x % 32], BLOCK);
  combine(t, exact + blockIdx.x * BLOCK + threadIdx.x % 32, THREADS);
  __syncthreads();
  for (int row = 0; row < 6; ++row) t.put(words[row][threadIdx.x]);

  __syncthreads();
  unsigned* own = &words[0][threadIdx.x];
  t.put(atomicExch(own, t.a));
  t.put(atomicCAS(own, t.b, t.c));
  t.put(atomicDec(own, t.b));
  t.put(*own);
}

void run(const unsigned* x, unsigned* exact, float* close, cudaStream_t stream) {
  atomics<<<THREADS / BLOCK, BLOCK, 0, stream>>>(x, exact, close);
}
