#include "family.cuh"

__constant__ unsigned primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};

__global__ void accesses(const unsigned* x, unsigned* exact, float* close) {
  Thread t(x, exact, close);
  // Each pattern takes another number of sectors.
  t.put(x[blockIdx.x]);
  t.put(x[t.index + 1]);
  t.put(x[t.index * 3]);
  t.put(x[t.index * 32 % THREADS]);
  t.put(__ldg(x + t.a % THREADS));
  t.put(reinterpret_cast<const signed char*>(x)[t.index]);
  t.put(reinterpret_cast<const unsigned short*>(x)[t.index * 5]);
  t.put(reinterpret_cast<const unsigned long long*>(x)[t.index]);
  const uint4 vector = reinterpret_cast<const uint4*>(x)[t.index / 2];
  t.put(vector.x ^ vector.y ^ vector.z ^ vector.w);
  t.put(primes[t.b % 8]);

  unsigned local[24];
  for (int i = 0; i < 24; ++i) local[i] = t.a * i;
  local[t.b % 24] = t.c;
  t.put(local[t.c % 24]);
  exact[40 * THREADS + t.index * 5 % THREADS] = t.a;
}

void run(const unsigned* x, unsigned* exact, float* close, cudaStream_t stream) {
  accesses<<<THREADS / BLOCK, BLOCK, 0, stream>>>(x, exact, close);
}
