#pragma once

constexpr int THREADS = 8192;
constexpr int BLOCK = 256;

// Where instructions go wrong, read as integers or as floats: zeros, ends, ties, subnormals, infinities and a NaN.
__device__ inline unsigned edge(unsigned index) {
  const unsigned edges[16] = {0x00000000, 0x00000001, 0x0000001f, 0x00000020, 0x007fffff, 0x00800000,
                              0x3f000000, 0x3f800000, 0x40200000, 0x4f000000, 0x7f7fffff, 0x7f800000,
                              0x80000000, 0xbfc00000, 0xff800000, 0xffffffff};
  unsigned chosen = 0;
#pragma unroll
  for (unsigned i = 0; i < 16; ++i) chosen = index % 16 == i ? edges[i] : chosen;
  return chosen;
}

// One thread's operands and results. The first 4096 threads take every triple of edges, and the rest random bits.
struct Thread {
  __device__ Thread(const unsigned* x, unsigned* exact, float* close)
      : index(blockIdx.x * BLOCK + threadIdx.x),
        a(index < 4096 ? edge(index) : x[index]),
        b(index < 4096 ? edge(index / 16) : x[THREADS + index]),
        c(index < 4096 ? edge(index / 256) : x[2 * THREADS + index]),
        exact(exact + index),
        close(close + index) {}

  // Each fills the next row of `exact`, or two if it has 64 bits. Which NaN an instruction gives is not promised.
  __device__ void put(unsigned value) {
    *exact = value;
    exact += THREADS;
  }
  __device__ void put(int value) { put(static_cast<unsigned>(value)); }
  __device__ void put(unsigned long long value) {
    put(static_cast<unsigned>(value));
    put(static_cast<unsigned>(value >> 32));
  }
  __device__ void put(long long value) { put(static_cast<unsigned long long>(value)); }
  __device__ void put(float value) { put(isnan(value) ? ~0u : __float_as_uint(value)); }
  __device__ void put(double value) { put(isnan(value) ? -1ll : __double_as_longlong(value)); }

  // Fills the next row of `close`, for an instruction that only promises to be near.
  __device__ void put_close(float value) {
    *close = value;
    close += THREADS;
  }

  const unsigned index, a, b, c;
  unsigned* exact;
  float* close;
};

__device__ inline unsigned long long wide(unsigned high, unsigned low) {
  return static_cast<unsigned long long>(high) << 32 | low;
}

// Finite and within a few dozen binades, whether read as two halves, two bf16 or a float.
__device__ inline unsigned moderate(unsigned bits) { return (bits & 0x8fff8fff) | 0x30003000; }

__device__ inline unsigned shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }
