// The part of the stand-in for PyTorch that kernels use. NVRTC is given this alone.
#ifndef warpsmith_torch_device
#define warpsmith_torch_device
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define C10_HOST __host__
#define C10_DEVICE __device__
#define C10_HOST_DEVICE __host__ __device__
#define C10_ALWAYS_INLINE __forceinline__
#define C10_WARP_SIZE 32
#define C10_RESTRICT __restrict__
#define C10_UNUSED [[maybe_unused]]
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(threads)
#define C10_LAUNCH_BOUNDS_2(threads, blocks) __launch_bounds__(threads, blocks)
#define CUDA_KERNEL_ASSERT(condition) assert(condition)

// As in PyTorch, a sum with a float is a float, and one with its own kind or an integer is rounded again.
// clang-format off
#define warpsmith_mixed(Type, op, Other, Wide, Result)                                                \
  C10_HOST_DEVICE inline Result operator op(Type a, Other b) { return Wide(float(a)) op Wide(b); } \
  C10_HOST_DEVICE inline Result operator op(Other a, Type b) { return Wide(a) op Wide(float(b)); }
#define warpsmith_operator(Type, op)                                                                   \
  C10_HOST_DEVICE inline Type operator op(Type a, Type b) { return float(a) op float(b); }             \
  C10_HOST_DEVICE inline Type& operator op##=(Type& a, Type b) { return a = a op b; }                  \
  C10_HOST_DEVICE inline float& operator op##=(float& a, Type b) { return a op##= float(b); }          \
  warpsmith_mixed(Type, op, float, float, float) warpsmith_mixed(Type, op, double, double, double)     \
  warpsmith_mixed(Type, op, int, float, Type) warpsmith_mixed(Type, op, long, float, Type)
// PyTorch's build hides CUDA's own comparisons, which would compete with those of floats. These go before both.
#define warpsmith_comparison(Type, op)                                                                 \
  C10_HOST_DEVICE inline bool operator op(Type a, Type b) { return float(a) op float(b); }             \
  warpsmith_mixed(Type, op, float, float, bool) warpsmith_mixed(Type, op, double, double, bool)        \
  warpsmith_mixed(Type, op, int, float, bool) warpsmith_mixed(Type, op, long, float, bool)
#define warpsmith_small_float(Type, Native, narrow, widen, to_bits, from_bits_of)                      \
  struct alignas(2) Type {                                                                             \
    struct from_bits_t {};                                                                             \
    C10_HOST_DEVICE static constexpr from_bits_t from_bits() { return {}; }                            \
    Type() = default;                                                                                  \
    C10_HOST_DEVICE constexpr Type(unsigned short bits, from_bits_t) : x(bits) {}                      \
    C10_HOST_DEVICE Type(float value) : x(to_bits(narrow(value))) {}                                   \
    C10_HOST_DEVICE Type(const Native& value) : x(to_bits(value)) {}                                   \
    C10_HOST_DEVICE operator float() const { return widen(from_bits_of(x)); }                          \
    C10_HOST_DEVICE operator Native() const { return from_bits_of(x); }                                \
    unsigned short x;                                                                                  \
  };                                                                                                   \
  C10_HOST_DEVICE inline Type operator-(Type a) { return -float(a); }                                  \
  warpsmith_comparison(Type, ==) warpsmith_comparison(Type, <) warpsmith_comparison(Type, <=)          \
  warpsmith_comparison(Type, !=) warpsmith_comparison(Type, >) warpsmith_comparison(Type, >=)          \
  warpsmith_operator(Type, +) warpsmith_operator(Type, -) warpsmith_operator(Type, *) warpsmith_operator(Type, /)
// clang-format on

namespace c10 {

warpsmith_small_float(Half, __half, __float2half, __half2float, __half_as_ushort, __ushort_as_half);
warpsmith_small_float(BFloat16, __nv_bfloat16, __float2bfloat16, __bfloat162float, __bfloat16_as_ushort,
                      __ushort_as_bfloat16);

struct Float8_e4m3fn {
  unsigned char x;
};
struct Float8_e5m2 {
  unsigned char x;
};

// clang-format off
enum class ScalarType : signed char {
  Byte, Char, Short, Int, Long, Half, Float, Double, Bool, BFloat16, Float8_e5m2, Float8_e4m3fn, UInt16, UInt32, UInt64
};
// clang-format on

}  // namespace c10

namespace at {

using namespace c10;

template <class T>
struct DefaultPtrTraits {
  using PtrType = T*;
};
template <class T>
struct RestrictPtrTraits {
  using PtrType = T* __restrict__;
};

template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
struct TensorAccessor {
  C10_HOST_DEVICE Index size(Index i) const { return sizes_[i]; }
  C10_HOST_DEVICE Index stride(Index i) const { return strides_[i]; }
  C10_HOST_DEVICE T* data() const { return data_; }
  C10_HOST_DEVICE decltype(auto) operator[](Index i) const {
    if constexpr (N == 1) {
      return data_[strides_[0] * i];
    } else {
      return TensorAccessor<T, N - 1, Traits, Index>{data_ + strides_[0] * i, sizes_ + 1, strides_ + 1};
    }
  }

  typename Traits<T>::PtrType data_;
  const Index* sizes_;
  const Index* strides_;
};

template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
struct GenericPackedTensorAccessor {
  C10_HOST_DEVICE Index size(Index i) const { return sizes_[i]; }
  C10_HOST_DEVICE Index stride(Index i) const { return strides_[i]; }
  C10_HOST_DEVICE T* data() const { return data_; }
  C10_HOST_DEVICE decltype(auto) operator[](Index i) const {
    return TensorAccessor<T, N, Traits, Index>{data_, sizes_, strides_}[i];
  }

  typename Traits<T>::PtrType data_;
  Index sizes_[N];
  Index strides_[N];
};

template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
using PackedTensorAccessor = GenericPackedTensorAccessor<T, N, Traits, Index>;
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, N, Traits, int32_t>;
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, N, Traits, int64_t>;

template <class T>
using opmath_type = std::conditional_t<std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>, float, T>;
template <class T, bool is_cuda>
using acc_type =
    std::conditional_t<std::is_same_v<opmath_type<T>, float> || std::is_same_v<T, double>, opmath_type<T>, int64_t>;

template <class T>
C10_HOST_DEVICE constexpr T ceil_div(T a, T b) {
  return (a + b - 1) / b;
}

}  // namespace at

namespace torch {
using namespace at;
}

#if defined(__CUDACC__) || defined(__CUDACC_RTC__)
__device__ inline c10::Half __ldg(const c10::Half* from) { return __ldg(reinterpret_cast<const __half*>(from)); }
__device__ inline c10::BFloat16 __ldg(const c10::BFloat16* from) {
  return __ldg(reinterpret_cast<const __nv_bfloat16*>(from));
}

template <class T>
__device__ T gpuAtomicAdd(T* to, at::opmath_type<T> value) {
  if constexpr (std::is_same_v<T, c10::Half>) {
    return atomicAdd(reinterpret_cast<__half*>(to), __float2half(value));
  } else if constexpr (std::is_same_v<T, c10::BFloat16>) {
    return atomicAdd(reinterpret_cast<__nv_bfloat16*>(to), __float2bfloat16(value));
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return atomicAdd(reinterpret_cast<unsigned long long*>(to), static_cast<unsigned long long>(value));
  } else {
    return atomicAdd(to, value);
  }
}
#endif

namespace warpsmith_torch {

constexpr int most_dimensions = 8;

/// Every element of one tensor, from another of the same sizes, or from a constant if `from` is null.
struct Transfer {
  char* to;
  const char* from;
  double constant;
  int64_t count;
  int64_t sizes[most_dimensions];
  int64_t to_strides[most_dimensions];
  int64_t from_strides[most_dimensions];
  int rank;
  c10::ScalarType to_type;
  c10::ScalarType from_type;
};

// clang-format off
// The C++ type of each dtype but those of 8-bit floats.
#define warpsmith_each_type(row)                                                                               \
  row(Byte, uint8_t) row(Char, int8_t) row(Short, int16_t) row(Int, int32_t) row(Long, int64_t)                \
  row(Half, c10::Half) row(Float, float) row(Double, double) row(Bool, bool) row(BFloat16, c10::BFloat16)      \
  row(UInt16, uint16_t) row(UInt32, uint32_t) row(UInt64, uint64_t)
// clang-format on

template <class T>
C10_HOST_DEVICE T element(const Transfer& transfer, int64_t at) {
  using Through = at::opmath_type<T>;
  if (transfer.from == nullptr) return T(Through(transfer.constant));
  switch (transfer.from_type) {
#define warpsmith_read(name, type) \
  case c10::ScalarType::name:      \
    return T(Through(at::opmath_type<type>(reinterpret_cast<const type*>(transfer.from)[at])));
    warpsmith_each_type(warpsmith_read);
    default:
      return T(Through(0));
  }
}

C10_HOST_DEVICE inline void transfer_element(const Transfer& transfer, int64_t index) {
  int64_t to = 0;
  int64_t from = 0;
  for (int i = transfer.rank - 1; i >= 0; --i) {
    const int64_t position = i == 0 ? index : index % transfer.sizes[i];
    if (i > 0) index /= transfer.sizes[i];
    to += position * transfer.to_strides[i];
    from += position * transfer.from_strides[i];
  }
  switch (transfer.to_type) {
#define warpsmith_write(name, type)                                           \
  case c10::ScalarType::name:                                                 \
    reinterpret_cast<type*>(transfer.to)[to] = element<type>(transfer, from); \
    break;
    warpsmith_each_type(warpsmith_write);
    default:
      transfer.to[to] = transfer.from[from];
  }
}

}  // namespace warpsmith_torch
#endif
