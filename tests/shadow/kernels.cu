// Each kernel reads 256 floats and writes some, in one block of 128 threads. A third of a float is never exact.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <mma.h>

#define PATH(name) KERNEL name(const float* x, float* y, float* scratch, float scale)
#define I threadIdx.x
#define ONE_WARP \
  if (I >= 32) return

__device__ float third(const float* x, int i) { return x[i] / 3; }
__device__ unsigned in_shared(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// These give a third of x[I].

PATH(selected) {
  const float own = third(x, I), other = third(x, I + 1);
  y[I] = scale > 0 ? own : other;
}

PATH(shuffled) {
  const double wide = __shfl_xor_sync(~0U, (double)third(x, I ^ 3), 1);
  y[I] = __shfl_xor_sync(~0U, (float)wide, 2);
}

PATH(shuffled_apart) {
  if (I % 2 == 0) {
    y[I] = __shfl_xor_sync(~0U, third(x, I + 1), 1);
  } else {
    scratch[I] = 1;
    y[I] = __shfl_xor_sync(~0U, third(x, I - 1), 1);
  }
}

PATH(through_memory) {
  __shared__ float4 tile[32];
  ((float*)tile)[I] = third(x, I);
  __syncthreads();
  if (I < 32) ((float4*)scratch)[I] = tile[I];
  __syncthreads();
  float local[9];
  for (int i = 0; i < 9; ++i) local[i] = scratch[(I + 128 - i) % 128];
  y[I] = local[scale > 0 ? 0 : I % 9];
}

PATH(byte_by_byte) {
  scratch[I] = third(x, I);
  for (int i = 0; i < 4; ++i) ((volatile char*)y)[4 * I + i] = ((volatile char*)scratch)[4 * I + i];
}

__device__ __noinline__ float halved(float value, int times) {
  return times == 0 ? value : halved(value / 2, times - 1) * 2;
}
PATH(called) { y[I] = halved(third(x, I), I % 5); }

PATH(packed_halves) {
  __half2 pair = __floats2half2_rn(third(x, I + 1), third(x, I));
  pair = __hfma2(__lowhigh2highlow(pair), __float2half2_rn(3), __hneg2(__lowhigh2highlow(pair)));
  y[I] = __low2float(__shfl_sync(~0U, pair, I % 32)) / 2;
}

PATH(packed_bf16) {
  ((__nv_bfloat162*)scratch)[I] = __floats2bfloat162_rn(third(x, I) / 5, third(x, I) * 0.8f);
  const unsigned bits = ((volatile unsigned*)scratch)[I];
  y[I] = __uint_as_float(bits << 16) + __uint_as_float(bits & 0xffff0000);
}

PATH(packed_fp8) {
  const __nv_fp8x4_e4m3 four(make_float4(0, 1, third(x, I), 2));
  ((volatile unsigned*)scratch)[I] = four.__x;
  __nv_fp8_e4m3 one;
  one.__x = ((volatile unsigned char*)scratch)[4 * I + 2];
  y[I] = (float)one;
}

PATH(sign_by_bits) {
  ((volatile unsigned*)scratch)[I] = __float_as_uint(third(x, I)) ^ 0x80000000;
  y[I] = -((volatile float*)scratch)[I];
}

PATH(copied_ahead) {
  __shared__ float tile[128];
  scratch[I] = third(x, I);
  __syncthreads();
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.wait_all;" ::"r"(in_shared(tile + I)),
               "l"(scratch + I)
               : "memory");
  y[I] = tile[I];
}

PATH(matrix_loaded) {
  __shared__ __align__(16) __half tile[4][8][8];
  const int lane = I % 32, warp = I / 32;
  tile[warp][lane % 4 * 2 + 1][lane / 4] = third(x, I);
  __syncthreads();
  unsigned pair;
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%0}, [%1];"
               : "=r"(pair)
               : "r"(in_shared(tile[warp][lane % 8])));
  y[I] = __half2float(__ushort_as_half(pair >> 16));
}

// These give one result from the thirds of x[0] to x[127].

PATH(sum_by_atomics) {
  __shared__ __half2 pair;
  if (I == 0) pair = __float2half2_rn(0);
  __syncthreads();
  I % 2 == 0 ? (void)atomicAdd(y, third(x, I)) : (void)atomicAdd(&pair, __floats2half2_rn(1, third(x, I)));
  __syncthreads();
  if (I == 0) atomicAdd(y, __high2float(pair));
}

PATH(sum_by_swapping) {
  for (int seen = *(int*)y, old = ~seen; seen != old;) {
    old = seen;
    seen = atomicCAS((int*)y, old, __float_as_int(__int_as_float(old) + third(x, I)));
  }
}

__device__ int ordered(int bits) { return bits >= 0 ? bits : bits ^ 0x7fffffff; }
PATH(maximum_as_integer) {
  int bits = ordered(__float_as_int(third(x, I)));
  bits = max(bits, __shfl_xor_sync(~0U, bits, 1));
  atomicMax((int*)scratch, bits);
  __syncthreads();
  y[0] = __int_as_float(ordered(*(int*)scratch));
}

// These give products of a matrix of thirds.

PATH(by_wmma) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) __half tile[256];
  for (int i = I; i < 256; i += 128) tile[i] = third(x, i);
  __syncthreads();
  ONE_WARP;
  fragment<matrix_a, 16, 16, 16, __half, row_major> a;
  fragment<matrix_b, 16, 16, 16, __half, row_major> b;
  fragment<accumulator, 16, 16, 16, __half> sums;
  load_matrix_sync(a, tile, 16);
  load_matrix_sync(b, tile, 16);
  fill_fragment(sums, 0);
  for (int i = 0; i < 2; ++i) mma_sync(sums, a, b, sums);
  store_matrix_sync(tile, sums, 16, mem_row_major);
  for (int i = I; i < 256; i += 32) y[i] = __half2float(tile[i]) / 2;
}

PATH(by_wgmma) {
  __shared__ __align__(128) float tile[512];
  for (int i = I; i < 512; i += 128) tile[i] = third(x, i % 256);
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  const unsigned long long descriptor = (in_shared(tile) & 0x3ffff) >> 4 | 8 << 16 | 16ULL << 32;
  float d[4];
  asm volatile(
      "wgmma.fence.sync.aligned;"
      "wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32 {%0, %1, %2, %3}, %4, %4, 0, 1, 1;"
      "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
      : "=f"(d[0]), "=f"(d[1]), "=f"(d[2]), "=f"(d[3])
      : "l"(descriptor)
      : "memory");
  y[I] = d[1];
}

// These give a function of x[I].

#define EXP expf
namespace std {
using ::tanh;
}
__device__ float cbrtf(float a, float b) { return a * b; }
PATH(library) {
  const float a = x[I];
  float sine, cosine;
  sincosf(a, &sine, &cosine);
  y[I] = EXP(a) + std::tanh(a) + powf(fabsf(a), 1.5f) + ::erf((double)a) + sine * cosine + log1pf(cbrtf(a, a));
}

PATH(intrinsics) {
  const float a = x[I];
  y[I] = __expf(a) + __logf(1 + a * a) + rsqrtf(2 + a * a) + __fdividef(a, 7) + __saturatef(a / 3);
}

PATH(half_intrinsics) {
  const __half a = third(x, I);
  y[I] = __half2float(hexp(a) + hsin(a) + __high2half(h2cos(__half2half2(a))) + hrcp(hsqrt(a * a + (__half)1)));
}

PATH(constants) { y[I] = 0.7978845608f * (x[I] + 0.044715f) * (1.0f / 3) * scale; }
PATH(rounded_whole) { y[I] = rintf(x[I] * 7.3f) / 3 + __fadd_rn(__fadd_rn(x[I] * 7.3f, 12582912.0f), -12582912.0f); }
PATH(through_half) { y[I] = __half2float(__float2half(third(x, I))); }

PATH(guessed_root) {
  const float a = 1 + third(x, I) * third(x, I);
  y[I] = 2 * __int_as_float(0x5f3759df - (__float_as_int(a) >> 1));  // trick
}

PATH(exponent_raised) {
  y[I] = 3 * __int_as_float(__float_as_int(third(x, I)) + (1 << 23));  // raised
}
