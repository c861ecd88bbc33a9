// Stands in for every header of PyTorch and pybind11, so that an extension's launcher builds in seconds, runs in the
// sandbox, and needs neither installed. It has what launchers use to pass memory to kernels, and none of the operators.
#pragma once
#include "torch_tensor.cuh"

// Dispatch. Each body sees `scalar_t`.
#define AT_DISPATCH_SWITCH(type, name, ...)                               \
  [&] {                                                                   \
    const at::ScalarType warpsmith_type = type;                           \
    switch (warpsmith_type) {                                             \
      __VA_ARGS__                                                         \
      default:                                                            \
        AT_ERROR(name, " is not implemented for dtype ", warpsmith_type); \
    }                                                                     \
  }()
#define AT_DISPATCH_CASE(dtype, ...)                                          \
  case dtype: {                                                               \
    using scalar_t [[maybe_unused]] = c10::impl::ScalarTypeToCPPTypeT<dtype>; \
    return __VA_ARGS__();                                                     \
  }
#define AT_DISPATCH_CASE_FLOATING_TYPES(...) \
  AT_DISPATCH_CASE(at::kDouble, __VA_ARGS__) AT_DISPATCH_CASE(at::kFloat, __VA_ARGS__)
#define AT_DISPATCH_CASE_REDUCED_FLOATING_TYPES(...) \
  AT_DISPATCH_CASE(at::kHalf, __VA_ARGS__) AT_DISPATCH_CASE(at::kBFloat16, __VA_ARGS__)
#define AT_DISPATCH_CASE_INTEGRAL_TYPES(...) \
  AT_DISPATCH_CASE(at::kByte, __VA_ARGS__)   \
  AT_DISPATCH_CASE(at::kChar, __VA_ARGS__)   \
  AT_DISPATCH_CASE(at::kShort, __VA_ARGS__)  \
  AT_DISPATCH_CASE(at::kInt, __VA_ARGS__) AT_DISPATCH_CASE(at::kLong, __VA_ARGS__)
#define AT_DISPATCH_CASE_ALL_TYPES(...) \
  AT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__)
#define warpsmith_dispatch(family, type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_##family##_TYPES(__VA_ARGS__))
#define warpsmith_dispatch1(family, a, type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_##family##_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__))
#define warpsmith_dispatch2(family, a, b, type, name, ...)                                           \
  AT_DISPATCH_SWITCH(type, name,                                                                     \
                     AT_DISPATCH_CASE_##family##_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__) \
                         AT_DISPATCH_CASE(b, __VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES(...) warpsmith_dispatch(FLOATING, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND(...) warpsmith_dispatch1(FLOATING, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND2(...) warpsmith_dispatch2(FLOATING, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF(...) warpsmith_dispatch1(FLOATING, at::kHalf, __VA_ARGS__)
#define AT_DISPATCH_REDUCED_FLOATING_TYPES(...) warpsmith_dispatch(REDUCED_FLOATING, __VA_ARGS__)
#define AT_DISPATCH_INTEGRAL_TYPES(...) warpsmith_dispatch(INTEGRAL, __VA_ARGS__)
#define AT_DISPATCH_INTEGRAL_TYPES_AND(...) warpsmith_dispatch1(INTEGRAL, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES(...) warpsmith_dispatch(ALL, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND(...) warpsmith_dispatch1(ALL, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND2(...) warpsmith_dispatch2(ALL, __VA_ARGS__)
// clang-format off
#define AT_DISPATCH_INDEX_TYPES(type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, case at::kInt : { using index_t = int32_t; return __VA_ARGS__(); } \
                     case at::kLong : { using index_t = int64_t; return __VA_ARGS__(); })
// clang-format on

namespace c10::impl {
template <ScalarType>
struct ScalarTypeToCPPType;
#define warpsmith_type_of(name, Type)            \
  template <>                                    \
  struct ScalarTypeToCPPType<ScalarType::name> { \
    using type = Type;                           \
  };
warpsmith_each_type(warpsmith_type_of);
warpsmith_type_of(Float8_e5m2, Float8_e5m2);
warpsmith_type_of(Float8_e4m3fn, Float8_e4m3fn);
template <ScalarType type>
using ScalarTypeToCPPTypeT = typename ScalarTypeToCPPType<type>::type;
}  // namespace c10::impl

// Bindings are compiled, so that they must still name real functions, and never run.
namespace pybind11 {
struct arg {
  arg(const char* = "") {}
  template <class T>
  arg& operator=(const T&) {
    return *this;
  }
};
inline arg none() { return {}; }
struct gil_scoped_release {};
template <class...>
struct call_guard {};
struct module_ {
  template <class... Anything>
  module_& def(const Anything&...) {
    return *this;
  }
  template <class... Anything>
  module_& impl(const Anything&...) {
    return *this;
  }
  arg doc() { return {}; }
  arg attr(const char*) { return {}; }
};
using module = module_;
}  // namespace pybind11
namespace py = pybind11;
namespace torch {
using Library = pybind11::module_;
}
#define warpsmith_joined(a, b) a##b
#define warpsmith_bindings(number, m) \
  [[maybe_unused]] static void warpsmith_joined(warpsmith_bind, number)(torch::Library & m)
#define PYBIND11_MODULE(name, m) warpsmith_bindings(__COUNTER__, m)
#define TORCH_LIBRARY PYBIND11_MODULE
#define TORCH_LIBRARY_FRAGMENT PYBIND11_MODULE
#define TORCH_LIBRARY_IMPL(name, key, m) PYBIND11_MODULE(name, m)
#define TORCH_FN(function) function

struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;

namespace warpsmith_torch {

/// An output of the task that the call assigns a returned tensor to.
///
/// A copy into it would be timed as the launcher's. So its memory is lent to the first tensor of its size and dtype
/// that the launcher makes. If another is returned after all, that is copied, and later calls know better.
struct Output {
  at::Tensor own;
  at::Tensor returned;
  std::weak_ptr<Storage> borrower;
  bool is_lent = false;
};

inline std::vector<Output> outputs;
inline std::vector<int> numbers_returned;  ///< For each output, its storage's in the last call.
inline int storages_made = 0;

inline bool lend_output(const std::shared_ptr<Storage>& storage, c10::ScalarType type) {
  storage->number = storages_made++;
  for (size_t i = 0; i < outputs.size(); ++i) {
    Output& output = outputs[i];
    if (output.is_lent || output.own.nbytes() != storage->bytes || output.own.scalar_type() != type) continue;
    if (!output.own.is_contiguous() || (i < numbers_returned.size() && numbers_returned[i] != storage->number))
      continue;
    output.is_lent = true;
    output.borrower = storage;
    storage->data = static_cast<char*>(output.own.data_ptr());
    return true;
  }
  return false;
}

inline void settle_outputs() {
  std::vector<Output> all = std::move(outputs);
  outputs.clear();
  storages_made = 0;
  if (all.empty() || std::uncaught_exceptions() > 0) return;
  numbers_returned.clear();
  const auto is_in_place = [](const Output& each) {
    return each.returned.data_ptr() == each.own.data_ptr() && each.returned.is_contiguous();
  };
  for (Output& output : all) {
    if (!output.returned.defined()) output.returned = output.own;
    numbers_returned.push_back(output.returned.storage_->number);
    const std::shared_ptr<Storage> borrower = output.borrower.lock();
    if (borrower == nullptr || is_in_place(output)) continue;
    borrower->allocate();
    cudaMemcpyAsync(borrower->data, output.own.data_ptr(), borrower->bytes, cudaMemcpyDeviceToDevice,
                    warpsmith_stream());
  }
  for (const Output& output : all) {
    if (!is_in_place(output)) output.own.copy_(output.returned.reshape(output.own.sizes()));
  }
}

template <class T>
constexpr c10::ScalarType dtype_of() {
  if constexpr (std::is_same_v<T, __half>)
    return at::kHalf;
  else if constexpr (std::is_same_v<T, __nv_bfloat16>)
    return at::kBFloat16;
  else if constexpr (std::is_same_v<T, __nv_fp8_e4m3>)
    return at::kFloat8_e4m3fn;
  else if constexpr (std::is_same_v<T, __nv_fp8_e5m2>)
    return at::kFloat8_e5m2;
  else
    return c10::CppTypeToScalarType<T>::value;
}

/// A tensor of the task, as its `call` sees it.
template <class T>
class Argument : public at::Tensor {
 public:
  Argument(T* data, at::IntArrayRef sizes, at::IntArrayRef strides, bool is_returned)
      : Tensor(data != nullptr ? static_cast<void*>(data) : this, sizes, strides,
               at::dtype(dtype_of<T>()).device(at::kCUDA)) {
    storage_->data = reinterpret_cast<char*>(data);
    if (is_returned) outputs.push_back({*this});
    output_ = is_returned ? int(outputs.size()) - 1 : -1;
  }
  Argument(const Argument& other) : Tensor(other), is_copy_(true) {}
  ~Argument() noexcept(false) {
    if (!is_copy_) settle_outputs();
  }

  operator T*() const { return static_cast<T*>(data_ptr()); }
  template <class Other>
  explicit operator Other*() const {
    return static_cast<Other*>(data_ptr());
  }

  Argument& operator=(const Argument& other) { return *this = static_cast<const Tensor&>(other); }
  Argument& operator=(const at::Tensor& returned) {
    if (returned.numel() != numel() || returned.scalar_type() != scalar_type()) {
      AT_ERROR("the launcher returns a tensor of shape ", returned.sizes(), " and dtype ", returned.scalar_type(),
               ", but the task expects ", sizes(), " and ", scalar_type());
    }
    if (output_ >= 0) {
      outputs[output_].returned = returned;
    } else if (returned.data_ptr() != data_ptr()) {
      copy_(returned.reshape(sizes()));
    }
    return *this;
  }

 private:
  int output_ = -1;
  bool is_copy_ = false;
};

}  // namespace warpsmith_torch
