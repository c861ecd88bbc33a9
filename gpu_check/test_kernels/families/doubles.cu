#include "family.cuh"

__global__ void doubles(const unsigned* x, unsigned* exact, float* close) {
  Thread t(x, exact, close);
  const double a = __hiloint2double(t.a, t.b), b = __uint_as_float(t.b), c = __hiloint2double(t.c, t.a);
  t.put(__dadd_rn(a, c));
  t.put(__dadd_rd(a, b));
  t.put(__dmul_rn(a, b));
  t.put(__dmul_ru(a, c));
  t.put(__fma_rn(a, b, c));
  t.put(__fma_rz(a, b, c));
  t.put(__ddiv_rn(a, b));
  t.put(__drcp_rn(a));
  t.put(__dsqrt_rn(a));
  t.put(fmin(b, static_cast<double>(__uint_as_float(t.c))));
  t.put(floor(a));
  t.put((a < b) + 2 * (a == c) + 4 * !(a >= c));
}

void run(const unsigned* x, unsigned* exact, float* close, cudaStream_t stream) {
  doubles<<<THREADS / BLOCK, BLOCK, 0, stream>>>(x, exact, close);
}
