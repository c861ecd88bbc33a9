#include "family.cuh"

__global__ void collectives(const unsigned* x, unsigned* exact, float* close) {
  Thread t(x, exact, close);
  constexpr unsigned ALL = 0xffffffff;
  t.put(__shfl_sync(ALL, t.a, t.b % 32));
  t.put(__shfl_sync(ALL, t.a, t.b % 32, 8));
  t.put(__shfl_up_sync(ALL, t.a, 3));
  t.put(__shfl_down_sync(ALL, t.a, 5, 16));
  t.put(__shfl_xor_sync(ALL, wide(t.a, t.b), 9));
  t.put(__ballot_sync(ALL, t.a & 1));
  t.put(__all_sync(ALL, t.b != 0) + 2 * __any_sync(ALL, t.b == 1) + 4 * __uni_sync(ALL, t.c & 1));
  t.put(__match_any_sync(ALL, t.a % 4));
  t.put(__syncthreads_count(t.a & 1));
  t.put(__syncthreads_or(t.c == 1) + 2 * __syncthreads_and(t.c != 1));

  const unsigned odd = __ballot_sync(ALL, t.a & 1);
  unsigned among_odd = 0;
  if (t.a & 1) among_odd = __ballot_sync(odd, t.b & 1);
  t.put(among_odd);
#if __CUDA_ARCH__ >= 800
  t.put(__reduce_add_sync(ALL, t.a));
  t.put(__reduce_min_sync(ALL, static_cast<int>(t.a)));
#endif
}

void run(const unsigned* x, unsigned* exact, float* close, cudaStream_t stream) {
  collectives<<<THREADS / BLOCK, BLOCK, 0, stream>>>(x, exact, close);
}
