#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "family.cuh"

__device__ __half2 pair_of(unsigned bits) {
  return __halves2half2(__ushort_as_half(bits), __ushort_as_half(bits >> 16));
}

__device__ void put_pair(Thread& t, __half2 pair) {
  t.put(__low2float(pair));
  t.put(__high2float(pair));
}

__global__ void halves(const unsigned* x, unsigned* exact, float* close) {
  Thread t(x, exact, close);
  const __half2 a = pair_of(t.a), b = pair_of(t.b), c = pair_of(t.c);
  const float f = __uint_as_float(t.a);
  put_pair(t, __hadd2_rn(a, b));
  put_pair(t, __hmul2_rn(a, b));
  put_pair(t, __hfma2(a, b, c));
  put_pair(t, __hfma2_sat(a, b, c));
  put_pair(t, __hmax2(a, b));
  put_pair(t, __hlt2(a, b));
  put_pair(t, __floats2half2_rn(f, __uint_as_float(t.b)));
  t.put(__half2float(__float2half_rz(f)));
  t.put(__half2int_rn(__low2half(a)));

  const __nv_bfloat16 p = __float2bfloat16_rn(f), q = __float2bfloat16_rz(__uint_as_float(t.b));
  t.put(__bfloat162float(p));
  t.put(__bfloat162float(q));
  t.put(__bfloat162float(__hmul_rn(p, q)));
  t.put(__bfloat162float(__hfma(p, q, __ushort_as_bfloat16(t.c))));
}

void run(const unsigned* x, unsigned* exact, float* close, cudaStream_t stream) {
  halves<<<THREADS / BLOCK, BLOCK, 0, stream>>>(x, exact, close);
}
