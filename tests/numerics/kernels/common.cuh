// Before this come the types In, Out and Real. After it comes a family: its Args, blocks() and device functions, each
// of which is one way to do the task with one warp to a block.

template <class T>
__device__ Real through(Real value) {
  return Real(T(value));
}

template <class T>
__device__ T warp_sum(T value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(~0u, value, step);
  return value;
}

template <class T>
__device__ T warp_max(T value) {
  for (int step = 16; step > 0; step /= 2) value = max(value, __shfl_xor_sync(~0u, value, step));
  return value;
}

// One register of an operand of the tensor cores, from `element(0)` on.
template <class T, class Element>
__device__ unsigned packed(Element element) {
  T parts[4 / sizeof(T)];
#pragma unroll
  for (int i = 0; i < 4 / sizeof(T); ++i) parts[i] = T(element(i));
  unsigned word;
  memcpy(&word, parts, 4);
  return word;
}

#define MMA(shape_and_types)                                                                           \
  asm("mma.sync.aligned." shape_and_types ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                                                 \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
__device__ inline void mma(float*, float* d, unsigned* a, unsigned* b) { MMA("m16n8k8.row.col.f32.tf32.tf32"); }
__device__ inline void mma(__half*, float* d, unsigned* a, unsigned* b) { MMA("m16n8k16.row.col.f32.f16.f16"); }
__device__ inline void mma(__nv_bfloat16*, float* d, unsigned* a, unsigned* b) {
  MMA("m16n8k16.row.col.f32.bf16.bf16");
}
__device__ inline void mma(__nv_fp8_e4m3*, float* d, unsigned* a, unsigned* b) {
  MMA("m16n8k32.row.col.f32.e4m3.e4m3");
}

// The fragments of a 16-row `left(row, k)` and an 8-column `right(k, column)`, 32 bytes deep.
template <class T>
struct Operands {
  static constexpr int depth = 32 / sizeof(T);
  unsigned a[4];
  unsigned b[2];

  template <class Left, class Right>
  __device__ Operands(Left left, Right right) {
    const int group = threadIdx.x / 4;
    const int first = threadIdx.x % 4 * (depth / 8);
#pragma unroll
    for (int i = 0; i < 4; ++i)
      a[i] = packed<T>([&](int j) { return left(group + i % 2 * 8, first + i / 2 * depth / 2 + j); });
#pragma unroll
    for (int i = 0; i < 2; ++i) b[i] = packed<T>([&](int j) { return right(first + i * depth / 2 + j, group); });
  }

  __device__ void add_to(float* sums) { mma((T*)nullptr, sums, a, b); }
};

// Where a lane's four results lie in a tile of 16 by 8.
__device__ inline int tile_row(int i) { return threadIdx.x / 4 + i / 2 * 8; }
__device__ inline int tile_column(int i) { return threadIdx.x % 4 * 2 + i % 2; }
