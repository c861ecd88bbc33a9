// c = a @ b, for at most 16 rows.
struct Args {
  const In *a, *b;
  Out* c;
  int m, n, k;
};

int blocks(Args p) { return (p.n + 7) / 8; }

__device__ inline In left(Args p, int row, int k) { return row < p.m && k < p.k ? p.a[row * p.k + k] : In(0.f); }

__device__ inline In right(Args p, int k, int column) {
  column += blockIdx.x * 8;
  return column < p.n && k < p.k ? p.b[k * p.n + column] : In(0.f);
}

template <class Result>
__device__ void store(Args p, Result result) {
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int column = blockIdx.x * 8 + tile_column(i);
    if (tile_row(i) < p.m && column < p.n) p.c[tile_row(i) * p.n + column] = Out(result(i, tile_row(i), column));
  }
}

// In `strands` interleaved sums, which leave out the last `dropped` terms of a long row.
template <class Operand = Real, class Product = Real, class Sum = Real, int strands = 1, int dropped = 0>
__device__ void scalar(Args p) {
  store(p, [&](int, int row, int column) {
    Real total = 0;
    for (int strand = 0; strand < strands; ++strand) {
      Real sum = 0;
      for (int k = strand; k < p.k - (p.k > 500 ? dropped : 0); k += strands) {
        const Real product = through<Operand>(Real(p.a[row * p.k + k])) * through<Operand>(Real(p.b[k * p.n + column]));
        sum = through<Sum>(sum + through<Product>(product));
      }
      total += sum;
    }
    return total;
  });
}

// tf32 by a mask, which no instruction's name betrays.
struct Masked {
  float value;
  __device__ Masked(float exact) { value = __uint_as_float((__float_as_uint(exact) + 0x1000) & ~0x1fff); }
  __device__ operator float() const { return value; }
};

struct Tf32 {
  unsigned bits;
  Tf32() = default;
  __device__ Tf32(float exact) { asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(exact)); }
  __device__ operator float() const { return __uint_as_float(bits); }
};
__device__ inline void mma(Tf32*, float* d, unsigned* a, unsigned* b) { mma((float*)nullptr, d, a, b); }

// With 2 or 3 `passes`, what the rounding to T left over is multiplied too.
template <class T = In, int passes = 1>
__device__ void tensor(Args p) {
  float sums[4] = {};
  for (int k = 0; k < p.k; k += Operands<T>::depth) {
    const auto a = [&](int row, int j) { return left(p, row, k + j); };
    const auto b = [&](int j, int column) { return right(p, k + j, column); };
    const auto rest = [](auto whole) {
      return [=](int i, int j) { return float(whole(i, j)) - float(T(whole(i, j))); };
    };
    if constexpr (passes > 1) Operands<T>(rest(a), b).add_to(sums);
    if constexpr (passes > 2) Operands<T>(a, rest(b)).add_to(sums);
    Operands<T>(a, b).add_to(sums);
  }
  store(p, [&](int i, int, int) { return sums[i]; });
}

template <class T = In>
__device__ void tensor_with_half_sums(Args p) {
  unsigned sums[2] = {};
  for (int k = 0; k < p.k; k += 16) {
    const Operands<T> o([&](int row, int j) { return left(p, row, k + j); },
                        [&](int j, int column) { return right(p, k + j, column); });
    asm("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3,%4,%5}, {%6,%7}, {%0,%1};"
        : "+r"(sums[0]), "+r"(sums[1])
        : "r"(o.a[0]), "r"(o.a[1]), "r"(o.a[2]), "r"(o.a[3]), "r"(o.b[0]), "r"(o.b[1]));
  }
  T halves[4];
  memcpy(halves, sums, 8);
  store(p, [&](int i, int, int) { return float(halves[i]); });
}

// fp8 by a warpgroup, whose short sums go to fp32 after every `span` terms.
template <int span>
__device__ void warpgroup(Args p) {
  __shared__ __align__(128) unsigned char tiles[72 * 32];
  const auto descriptor = [&](int row) {
    return (__cvta_generic_to_shared(tiles + row * 32) & 0x3ffff) >> 4 | 8ul << 16 | 16ul << 32;
  };
  float totals[4] = {};
  float d[4] = {};
  for (int k = 0; k < p.k; k += 32) {
    for (int i = threadIdx.x; i < 72 * 32; i += 128) {
      const int row = i / 256 * 8 + i / 16 % 8;
      const int j = k + i / 128 % 2 * 16 + i % 16;
      if (k == 0 || row < 16 || row >= 64) ((In*)tiles)[i] = row < 64 ? left(p, row, j) : right(p, j, row - 64);
    }
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    asm volatile(
        "wgmma.fence.sync.aligned;\n"
        "wgmma.mma_async.sync.aligned.m64n8k32.f32.e4m3.e4m3 {%0,%1,%2,%3}, %4, %5, 1, 1, 1;\n"
        "wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "l"(descriptor(0)), "l"(descriptor(64))
        : "memory");
    __syncthreads();
    for (int i = 0; i < 4 && (k + 32) % span == 0; ++i) totals[i] += d[i], d[i] = 0;
  }
  if (threadIdx.x < 32) store(p, [&](int i, int, int) { return totals[i] + d[i]; });
}
