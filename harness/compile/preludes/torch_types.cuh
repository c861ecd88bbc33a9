// The stand-in for PyTorch: checks, dtypes, devices, options and streams.
#pragma once
#include <cuda_runtime.h>

// Extensions count on PyTorch to include these.
#include <algorithm>
#include <array>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <iostream>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#include "torch_device.cuh"

extern "C" cudaStream_t warpsmith_stream();
extern "C" void warpsmith_refuse(const char* what);

#define TORCH_CHECK(condition, ...) \
  ((condition) ? void() : throw ::c10::Error(::c10::str("the check `" #condition "` fails. ", ##__VA_ARGS__)))
#define TORCH_CHECK_VALUE TORCH_CHECK
#define TORCH_CHECK_TYPE TORCH_CHECK
#define TORCH_CHECK_INDEX TORCH_CHECK
#define TORCH_INTERNAL_ASSERT TORCH_CHECK
#define AT_ASSERT TORCH_CHECK
#define AT_ASSERTM TORCH_CHECK
#define AT_ERROR(...) throw ::c10::Error(::c10::str(__VA_ARGS__))
#define TORCH_WARN(...) void()
#define TORCH_WARN_ONCE(...) void()
#define TORCH_CHECK_EQ(a, b) TORCH_CHECK((a) == (b))
#define TORCH_CHECK_NE(a, b) TORCH_CHECK((a) != (b))
#define TORCH_CHECK_LE(a, b) TORCH_CHECK((a) <= (b))
#define TORCH_CHECK_LT(a, b) TORCH_CHECK((a) < (b))
#define TORCH_CHECK_GE(a, b) TORCH_CHECK((a) >= (b))
#define TORCH_CHECK_GT(a, b) TORCH_CHECK((a) > (b))
#define C10_CUDA_CHECK(call) TORCH_CHECK((call) == cudaSuccess)
#define AT_CUDA_CHECK C10_CUDA_CHECK
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())

namespace std {
#define warpsmith_limits(Type, fraction_bits, smallest, largest, step, endless)         \
  template <>                                                                           \
  struct numeric_limits<Type> {                                                         \
    static constexpr bool is_specialized = true, is_signed = true, has_infinity = true; \
    static constexpr int digits = fraction_bits + 1;                                    \
    static constexpr Type min() { return {smallest, Type::from_bits()}; }               \
    static constexpr Type max() { return {largest, Type::from_bits()}; }                \
    static constexpr Type lowest() { return {largest | 0x8000, Type::from_bits()}; }    \
    static constexpr Type epsilon() { return {step, Type::from_bits()}; }               \
    static constexpr Type infinity() { return {endless, Type::from_bits()}; }           \
  }
warpsmith_limits(c10::Half, 10, 0x0400, 0x7BFF, 0x1400, 0x7C00);
warpsmith_limits(c10::BFloat16, 7, 0x0080, 0x7F7F, 0x3C00, 0x7F80);
}  // namespace std

namespace c10 {

using std::make_optional, std::nullopt, std::optional;
using DeviceIndex = int8_t;

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Parts>
std::string str(const Parts&... parts) {
  std::ostringstream text;
  ((text << parts), ...);
  return text.str();
}

/// Unlike PyTorch's, it owns its elements.
template <class T>
struct ArrayRef : std::vector<T> {
  using std::vector<T>::vector;
  ArrayRef() = default;
  ArrayRef(T one) : std::vector<T>{one} {}
  ArrayRef(const std::vector<T>& all) : std::vector<T>(all) {}
  ArrayRef(const T* first, size_t count) : std::vector<T>(first, first + count) {}
  template <size_t N>
  ArrayRef(const std::array<T, N>& all) : std::vector<T>(all.begin(), all.end()) {}

  std::vector<T> vec() const { return *this; }
  bool equals(const ArrayRef& other) const { return *this == other; }
  ArrayRef slice(size_t first, size_t count) const { return {this->data() + first, count}; }
  ArrayRef slice(size_t first) const { return slice(first, this->size() - first); }
};
using IntArrayRef = ArrayRef<int64_t>;

inline std::ostream& operator<<(std::ostream& out, const IntArrayRef& sizes) {
  for (size_t i = 0; i < sizes.size(); ++i) out << (i == 0 ? "[" : ", ") << sizes[i];
  return out << (sizes.empty() ? "[]" : "]");
}

struct Scalar {
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<at::opmath_type<T>>>>
  Scalar(T from) : value(at::opmath_type<T>(from)) {}
  template <class T>
  T to() const {
    return T(at::opmath_type<T>(value));
  }
  double toDouble() const { return value; }
  float toFloat() const { return value; }
  int64_t toLong() const { return value; }
  int toInt() const { return value; }
  double value;
};

constexpr auto kByte = ScalarType::Byte, kChar = ScalarType::Char, kShort = ScalarType::Short, kInt = ScalarType::Int,
               kLong = ScalarType::Long, kHalf = ScalarType::Half, kFloat = ScalarType::Float,
               kDouble = ScalarType::Double, kBool = ScalarType::Bool, kBFloat16 = ScalarType::BFloat16,
               kFloat8_e5m2 = ScalarType::Float8_e5m2, kFloat8_e4m3fn = ScalarType::Float8_e4m3fn,
               kUInt16 = ScalarType::UInt16, kUInt32 = ScalarType::UInt32, kUInt64 = ScalarType::UInt64;

template <class T>
struct CppTypeToScalarType;
#define warpsmith_dtype_of(name, type) \
  template <>                          \
  struct CppTypeToScalarType<type> : std::integral_constant<ScalarType, ScalarType::name> {};
warpsmith_each_type(warpsmith_dtype_of);
warpsmith_dtype_of(Float8_e5m2, Float8_e5m2);
warpsmith_dtype_of(Float8_e4m3fn, Float8_e4m3fn);

/// As a task file spells it.
inline const char* toString(ScalarType type) {
  static const char* const names[] = {"u8",   "i8",   "i16",    "i32",    "i64", "f16", "f32", "f64",
                                      "bool", "bf16", "f8e5m2", "f8e4m3", "u16", "u32", "u64"};
  return names[int(type)];
}
inline size_t elementSize(ScalarType type) { return "\1\1\2\4\10\2\4\10\1\2\1\1\2\4\10"[int(type)]; }
inline bool isFloatingType(ScalarType type) { return *toString(type) == 'f' || type == kBFloat16; }
inline std::ostream& operator<<(std::ostream& out, ScalarType type) { return out << toString(type); }

/// What `dtype()` gives.
struct TypeMeta {
  operator ScalarType() const { return type; }
  ScalarType toScalarType() const { return type; }
  size_t itemsize() const { return elementSize(type); }
  const char* name() const { return toString(type); }
  ScalarType type;
};
inline ScalarType typeMetaToScalarType(TypeMeta meta) { return meta; }

enum class DeviceType : int8_t { CPU, CUDA };
enum class Layout : int8_t { Strided };
enum class MemoryFormat : int8_t { Contiguous, Preserve };
constexpr auto kCPU = DeviceType::CPU, kCUDA = DeviceType::CUDA;
constexpr auto kStrided = Layout::Strided;

struct Device {
  Device(DeviceType type, DeviceIndex = 0) : type_(type) {}
  Device(const std::string& name) : type_(name.rfind("cuda", 0) == 0 ? kCUDA : kCPU) {}
  Device(const char* name) : Device(std::string(name)) {}
  DeviceType type() const { return type_; }
  DeviceIndex index() const { return is_cuda() ? 0 : -1; }
  bool is_cuda() const { return type_ == kCUDA; }
  bool is_cpu() const { return type_ == kCPU; }
  friend bool operator==(Device a, Device b) { return a.type_ == b.type_; }
  friend bool operator!=(Device a, Device b) { return a.type_ != b.type_; }
  friend std::ostream& operator<<(std::ostream& out, Device device) {
    return out << (device.is_cuda() ? "cuda:0" : "cpu");
  }
  DeviceType type_;
};

struct TensorOptions {
  TensorOptions() = default;
  TensorOptions(ScalarType type) : type_(type) {}
  TensorOptions(TypeMeta type) : type_(type.type) {}
  TensorOptions(Device device) : device_(device) {}
  TensorOptions(DeviceType device) : device_(device) {}

  TypeMeta dtype() const { return {type_.value_or(kFloat)}; }
  Device device() const { return device_.value_or(kCPU); }
  TensorOptions dtype(ScalarType type) const { return merge_in(type); }
  TensorOptions device(Device device, DeviceIndex = 0) const { return merge_in(device); }
  TensorOptions layout(Layout) const { return *this; }
  TensorOptions memory_format(MemoryFormat) const { return *this; }
  TensorOptions requires_grad(bool) const { return *this; }
  TensorOptions pinned_memory(bool) const { return *this; }
  TensorOptions merge_in(TensorOptions other) const {
    if (!other.type_) other.type_ = type_;
    if (!other.device_) other.device_ = device_;
    return other;
  }
  friend std::ostream& operator<<(std::ostream& out, const TensorOptions& options) {
    return out << "dtype " << options.dtype().type << " on " << options.device();
  }

  optional<ScalarType> type_;
  optional<Device> device_;
};
inline TensorOptions dtype(ScalarType type) { return type; }
inline TensorOptions device(Device device) { return device; }
template <class T>
TensorOptions dtype() {
  return CppTypeToScalarType<T>::value;
}

/// There is one GPU.
struct DeviceGuard {
  template <class... Anything>
  explicit DeviceGuard(const Anything&...) {}
  template <class Anything>
  void set_device(const Anything&) {}
};
using OptionalDeviceGuard = DeviceGuard;

namespace cuda {

struct CUDAStream {
  operator cudaStream_t() const { return stream_; }
  cudaStream_t stream() const { return stream_; }
  void synchronize() const { cudaStreamSynchronize(stream_); }
  cudaStream_t stream_;
};

inline CUDAStream warpsmith_current{warpsmith_stream()};
inline CUDAStream getCurrentCUDAStream(DeviceIndex = -1) { return warpsmith_current; }
inline CUDAStream getDefaultCUDAStream(DeviceIndex = -1) { return {nullptr}; }
inline void setCurrentCUDAStream(CUDAStream stream) { warpsmith_current = stream; }
inline CUDAStream getStreamFromPool(bool = false, DeviceIndex = -1) {
  static cudaStream_t pool[32];
  static unsigned taken = 0;
  cudaStream_t& stream = pool[taken++ % 32];
  if (stream == nullptr) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return {stream};
}
inline DeviceIndex current_device() { return 0; }
inline void device_synchronize() { cudaDeviceSynchronize(); }

using CUDAGuard = DeviceGuard;
using OptionalCUDAGuard = DeviceGuard;
struct CUDAStreamGuard {
  explicit CUDAStreamGuard(CUDAStream stream) { setCurrentCUDAStream(stream); }
  ~CUDAStreamGuard() { setCurrentCUDAStream(before); }
  CUDAStream before = getCurrentCUDAStream();
};

}  // namespace cuda
}  // namespace c10

namespace at::cuda {
using namespace c10::cuda;
inline cudaDeviceProp* getDeviceProperties(DeviceIndex) {
  static cudaDeviceProp properties;
  cudaGetDeviceProperties(&properties, 0);
  return &properties;
}
inline cudaDeviceProp* getCurrentDeviceProperties() { return getDeviceProperties(0); }
inline int warp_size() { return 32; }
}  // namespace at::cuda

namespace torch {
using Dtype = ScalarType;
constexpr auto kUInt8 = kByte, kInt8 = kChar, kInt16 = kShort, kInt32 = kInt, kInt64 = kLong, kFloat16 = kHalf,
               kFloat32 = kFloat, kFloat64 = kDouble, kU8 = kByte, kI8 = kChar, kI16 = kShort, kI32 = kInt,
               kI64 = kLong, kF16 = kHalf, kF32 = kFloat, kF64 = kDouble;
struct NoGradGuard {};
namespace cuda {
using namespace at::cuda;
inline bool is_available() { return true; }
inline void synchronize(int64_t = -1) { cudaDeviceSynchronize(); }
}  // namespace cuda
}  // namespace torch
