#include "family.cuh"

__global__ void floats(const unsigned* x, unsigned* exact, float* close) {
  Thread t(x, exact, close);
  const float a = __uint_as_float(t.a), b = __uint_as_float(t.b), c = __uint_as_float(t.c);
  // Each names its rounding, or ptxas would be free to fuse it with another.
  t.put(__fadd_rn(a, b));
  t.put(__fadd_rz(a, b));
  t.put(__fadd_ru(a, b));
  t.put(__fsub_rd(a, b));
  t.put(__fmul_rn(a, b));
  t.put(__fmul_rz(a, b));
  t.put(__fmul_rd(a, b));
  t.put(__fmaf_rn(a, b, c));
  t.put(__fmaf_ru(a, b, c));
  t.put(__fdiv_rn(a, b));
  t.put(__fdiv_rz(a, b));
  t.put(__frcp_rn(a));
  t.put(__fsqrt_rn(a));
  t.put(__fsqrt_ru(a));
  t.put(fminf(a, b));
  t.put(fmaxf(a, b));
  t.put(__saturatef(a));
  t.put(copysignf(a, b));
  t.put((a < b) + 2 * (a == b) + 4 * !(a >= c) + 8 * isinf(a));

  float flushed;
  asm("fma.rn.ftz.f32 %0, %1, %2, %3;" : "=f"(flushed) : "f"(a), "f"(b), "f"(c));
  t.put(flushed);
}

void run(const unsigned* x, unsigned* exact, float* close, cudaStream_t stream) {
  floats<<<THREADS / BLOCK, BLOCK, 0, stream>>>(x, exact, close);
}
