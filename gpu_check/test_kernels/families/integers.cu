#include "family.cuh"

__global__ void integers(const unsigned* x, unsigned* exact, float* close) {
  Thread t(x, exact, close);
  const int a = t.a, b = t.b, c = t.c;
  t.put(t.a + t.b);
  t.put(t.a - t.b);
  t.put(t.a * t.b + t.c);
  t.put(__mulhi(a, b));
  t.put(__umulhi(t.a, t.b));
  t.put(__mul24(a, b));
  t.put(min(a, b));
  t.put(max(t.a, t.b));
  t.put(__sad(a, b, t.c));
  t.put(__hadd(a, b));
  t.put(__dp4a(a, b, c));
  t.put(__dp2a_lo(t.a, t.b, t.c));
  t.put(__vaddss4(t.a, t.b));
  t.put(__vabsdiffu2(t.a, t.b));

  const int divisor = b == 0 || b == -1 ? 7 : b;
  t.put(a / divisor);
  t.put(a % divisor);
  t.put(t.a / max(t.b, 1u));
  t.put(t.a % max(t.b, 1u));

  const unsigned long long p = wide(t.a, t.b), q = wide(t.c, t.a);
  t.put(static_cast<long long>(a) * b);
  t.put(p + q);
  t.put(p * q);
  t.put(__umul64hi(p, q));
  t.put(__mul64hi(p, q));
  t.put(p / (t.c | 1));
}

void run(const unsigned* x, unsigned* exact, float* close, cudaStream_t stream) {
  integers<<<THREADS / BLOCK, BLOCK, 0, stream>>>(x, exact, close);
}
