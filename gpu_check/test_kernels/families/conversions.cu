#include "family.cuh"

__global__ void conversions(const unsigned* x, unsigned* exact, float* close) {
  Thread t(x, exact, close);
  const float f = __uint_as_float(t.a);
  const double d = __hiloint2double(t.a, t.b);
  t.put(__float2int_rn(f));
  t.put(__float2int_rz(f));
  t.put(__float2int_rd(f));
  t.put(__float2uint_ru(f));
  t.put(__float2ll_rn(f));
  t.put(__float2ull_rz(f));
  t.put(__int2float_rn(t.a));
  t.put(__int2float_rz(t.a));
  t.put(__uint2float_ru(t.a));
  t.put(__ll2float_rn(wide(t.a, t.b)));
  t.put(__ull2double_rd(wide(t.a, t.b)));
  t.put(__double2float_rn(d));
  t.put(__double2float_rz(d));
  t.put(__double2int_rn(d));
  t.put(__double2ll_rd(d));
  t.put(static_cast<double>(f));
  t.put(rintf(f));
  t.put(truncf(f));
  t.put(ceilf(f));
  t.put(static_cast<signed char>(t.a) + static_cast<short>(t.b));
}

void run(const unsigned* x, unsigned* exact, float* close, cudaStream_t stream) {
  conversions<<<THREADS / BLOCK, BLOCK, 0, stream>>>(x, exact, close);
}
