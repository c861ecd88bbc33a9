#include "family.cuh"

__global__ void maths(const unsigned* x, unsigned* exact, float* close) {
  Thread t(x, exact, close);
  const float a = static_cast<int>(t.a) * 0x1p-30f;  // From -2 to 2.
  const float b = t.b * 0x1p-30f + 0.25f;
  t.put_close(__expf(a));
  t.put_close(__log2f(b));
  t.put_close(__sinf(a));
  t.put_close(__cosf(a));
  t.put_close(__fdividef(a, b));
  t.put_close(rsqrtf(b));
  t.put_close(expf(a));
  t.put_close(logf(b));
  t.put_close(tanhf(a));
  t.put_close(erff(a));
  t.put_close(sinf(100 * a));
  t.put_close(powf(b, a));
  t.put_close(atan2f(a, b));
  t.put_close(exp(static_cast<double>(a)));
  t.put_close(log(static_cast<double>(b)));
}

void run(const unsigned* x, unsigned* exact, float* close, cudaStream_t stream) {
  maths<<<THREADS / BLOCK, BLOCK, 0, stream>>>(x, exact, close);
}
