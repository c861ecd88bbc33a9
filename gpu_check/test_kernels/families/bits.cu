#include "family.cuh"

__global__ void bits(const unsigned* x, unsigned* exact, float* close) {
  Thread t(x, exact, close);
  t.put((t.a & t.b) ^ (~t.a | t.c));
  t.put(t.a << t.b % 32);
  t.put(t.a >> t.b % 32);
  t.put(static_cast<int>(t.a) >> t.b % 32);
  t.put(__popc(t.a));
  t.put(__clz(t.a));
  t.put(__ffs(t.a));
  t.put(__brev(t.a));
  t.put(__byte_perm(t.a, t.b, t.c & 0x7777));
  t.put(__funnelshift_l(t.a, t.b, t.c));
  t.put(__funnelshift_rc(t.a, t.b, t.c));
  t.put(wide(t.a, t.b) << t.c % 64);
  t.put(static_cast<long long>(wide(t.a, t.b)) >> t.c % 64);
  t.put(__clzll(wide(t.a, t.b)));

  // PTX defines these for amounts that C++ does not.
  unsigned result;
  asm("shl.b32 %0, %1, %2;" : "=r"(result) : "r"(t.a), "r"(t.b));
  t.put(result);
  asm("shr.s32 %0, %1, %2;" : "=r"(result) : "r"(t.a), "r"(t.b));
  t.put(result);
  asm("bfe.s32 %0, %1, %2, %3;" : "=r"(result) : "r"(t.a), "r"(t.b % 64), "r"(t.c % 64));
  t.put(result);
  asm("bfi.b32 %0, %1, %2, %3, 9;" : "=r"(result) : "r"(t.a), "r"(t.b), "r"(t.c % 64));
  t.put(result);
  asm("lop3.b32 %0, %1, %2, %3, 0xe8;" : "=r"(result) : "r"(t.a), "r"(t.b), "r"(t.c));
  t.put(result);
}

void run(const unsigned* x, unsigned* exact, float* close, cudaStream_t stream) {
  bits<<<THREADS / BLOCK, BLOCK, 0, stream>>>(x, exact, close);
}
