// The stand-in for PyTorch: tensors, their views and their factories.
#pragma once
#include "torch_types.cuh"

/// torch_kernel.cuh has it, where a file may need it.
[[gnu::weak]] void warpsmith_torch_transfer(const warpsmith_torch::Transfer&, cudaStream_t);

namespace warpsmith_torch {

struct Storage {
  Storage() = default;
  Storage(const Storage&) = delete;
  // In the stream's order, which like PyTorch's cache of buffers takes no time.
  ~Storage() {
    if (is_owned) is_cuda ? void(cudaFreeAsync(data, c10::cuda::getCurrentCUDAStream())) : free(data);
  }
  void allocate() {
    is_owned = true;
    is_cuda ? void(cudaMallocAsync((void**)&data, bytes, c10::cuda::getCurrentCUDAStream()))
            : void(data = (char*)malloc(bytes));
  }

  char* data = nullptr;
  size_t bytes = 0;
  bool is_cuda = true;
  bool is_owned = false;
  int number = -1;  ///< Among those that the launcher has asked for in this call.
};

/// Gives the storage an output of the task's if the launcher is likely to return it as that. See torch_extension.cuh.
inline bool lend_output(const std::shared_ptr<Storage>& storage, c10::ScalarType type);

}  // namespace warpsmith_torch

namespace at {

class Tensor {
 public:
  Tensor() = default;

  /// With memory of its own if `memory` is null, and dense if there are no `strides`.
  Tensor(void* memory, IntArrayRef sizes, IntArrayRef strides, TensorOptions options)
      : storage_(std::make_shared<warpsmith_torch::Storage>()),
        sizes_(sizes),
        strides_(strides.empty() ? dense_strides(sizes) : strides),
        type_(options.dtype()) {
    for (const int64_t size : sizes) TORCH_CHECK(size >= 0, "A tensor cannot have the shape ", sizes);
    storage_->data = static_cast<char*>(memory);
    storage_->bytes = nbytes();
    storage_->is_cuda = options.device().is_cuda();
    if (memory == nullptr && !(is_cuda() && warpsmith_torch::lend_output(storage_, type_))) storage_->allocate();
  }

  bool defined() const { return storage_ != nullptr; }
  int64_t dim() const { return sizes_.size(); }
  int64_t ndimension() const { return dim(); }
  const IntArrayRef& sizes() const { return sizes_; }
  const IntArrayRef& strides() const { return strides_; }
  int64_t size(int64_t axis) const { return sizes_[wrapped(axis, dim())]; }
  int64_t stride(int64_t axis) const { return strides_[wrapped(axis, dim())]; }
  int64_t numel() const { return std::accumulate(sizes_.begin(), sizes_.end(), int64_t{1}, std::multiplies<>()); }
  int64_t storage_offset() const { return offset_; }
  int64_t element_size() const { return elementSize(type_); }
  size_t itemsize() const { return element_size(); }
  size_t nbytes() const { return numel() * element_size(); }
  ScalarType scalar_type() const { return type_; }
  TypeMeta dtype() const { return {type_}; }
  bool is_floating_point() const { return isFloatingType(type_); }
  bool is_cuda() const { return defined() && storage_->is_cuda; }
  bool is_cpu() const { return !is_cuda(); }
  bool requires_grad() const { return false; }
  Layout layout() const { return kStrided; }
  Device device() const { return is_cuda() ? kCUDA : kCPU; }
  DeviceIndex get_device() const { return device().index(); }
  TensorOptions options() const { return TensorOptions(type_).device(device()); }
  bool is_same_size(const Tensor& other) const { return sizes_ == other.sizes_; }
  bool is_contiguous(MemoryFormat = MemoryFormat::Contiguous) const {
    const IntArrayRef dense = dense_strides(sizes_);
    for (int64_t i = 0; i < dim(); ++i) {
      if (sizes_[i] > 1 && strides_[i] != dense[i]) return false;
    }
    return true;
  }

  /// What older extensions ask in place of `scalar_type()` and `is_cuda()`.
  struct Type : TensorOptions {
    operator ScalarType() const { return dtype(); }
    ScalarType scalarType() const { return dtype(); }
    bool is_cuda() const { return device().is_cuda(); }
  };
  Type type() const { return {options()}; }

  void* data_ptr() const {
    TORCH_CHECK(defined(), "The tensor is undefined");
    return storage_->data + offset_ * element_size();
  }
  template <class T>
  T* data_ptr() const {
    constexpr ScalarType wanted = CppTypeToScalarType<std::remove_const_t<T>>::value;
    if (wanted != type_) AT_ERROR("expected dtype ", wanted, " but found ", type_);
    return static_cast<T*>(data_ptr());
  }
  void* mutable_data_ptr() const { return data_ptr(); }
  const void* const_data_ptr() const { return data_ptr(); }
  template <class T>
  T* mutable_data_ptr() const {
    return data_ptr<T>();
  }
  template <class T>
  const T* const_data_ptr() const {
    return data_ptr<T>();
  }
  template <class T>
  T* data() const {
    return data_ptr<T>();
  }

  template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
  GenericPackedTensorAccessor<T, N, Traits, Index> packed_accessor() const {
    if (dim() != N) AT_ERROR("dimension ", N - 1, " is not the last of a tensor of ", dim());
    GenericPackedTensorAccessor<T, N, Traits, Index> accessor{data_ptr<T>()};
    std::copy(sizes_.begin(), sizes_.end(), accessor.sizes_);
    std::copy(strides_.begin(), strides_.end(), accessor.strides_);
    return accessor;
  }
  template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
  auto packed_accessor32() const {
    return packed_accessor<T, N, Traits, int32_t>();
  }
  template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
  auto packed_accessor64() const {
    return packed_accessor<T, N, Traits, int64_t>();
  }
  template <class T, size_t N>
  TensorAccessor<T, N> accessor() const {
    return {packed_accessor<T, N>().data(), sizes_.data(), strides_.data()};
  }

  // Views.
  Tensor detach() const { return *this; }
  Tensor view(IntArrayRef sizes) const {
    if (!is_contiguous()) warpsmith_refuse("`view` of a tensor that is not contiguous");
    const int64_t known = std::abs(std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies<>()));
    std::replace(sizes.begin(), sizes.end(), int64_t{-1}, known == 0 ? 0 : numel() / known);
    Tensor result = *this;
    result.sizes_ = sizes;
    result.strides_ = dense_strides(sizes);
    TORCH_CHECK(result.numel() == numel(), "The shape ", sizes, " does not fit ", sizes_);
    return result;
  }
  Tensor view_as(const Tensor& other) const { return view(other.sizes()); }
  Tensor reshape(IntArrayRef sizes) const { return contiguous().view(sizes); }
  Tensor flatten(int64_t first = 0, int64_t last = -1) const {
    IntArrayRef sizes = sizes_;
    sizes.erase(sizes.begin() + wrapped(first, dim()), sizes.begin() + wrapped(last, dim()));
    sizes[wrapped(first, dim())] = -1;
    return reshape(sizes);
  }
  Tensor permute(IntArrayRef order) const {
    Tensor result = *this;
    for (int64_t i = 0; i < dim(); ++i) {
      result.sizes_[i] = size(order.at(i));
      result.strides_[i] = stride(order.at(i));
    }
    return result;
  }
  Tensor transpose(int64_t a, int64_t b) const {
    IntArrayRef order = sizes_;
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[wrapped(a, dim())], order[wrapped(b, dim())]);
    return permute(order);
  }
  Tensor t() const { return transpose(0, -1); }
  Tensor narrow(int64_t axis, int64_t first, int64_t count) const {
    TORCH_CHECK(first >= 0 && count >= 0 && first + count <= size(axis));
    Tensor result = *this;
    result.offset_ += first * stride(axis);
    result.sizes_[wrapped(axis, dim())] = count;
    return result;
  }
  Tensor slice(int64_t axis = 0, int64_t first = 0, int64_t end = INT64_MAX) const {
    const auto within = [&](int64_t at) { return std::clamp<int64_t>(at < 0 ? at + size(axis) : at, 0, size(axis)); };
    return narrow(axis, within(first), std::max<int64_t>(within(end) - within(first), 0));
  }
  Tensor select(int64_t axis, int64_t at) const { return narrow(axis, at < 0 ? at + size(axis) : at, 1).squeeze(axis); }
  Tensor operator[](int64_t at) const { return select(0, at); }
  Tensor squeeze(int64_t axis) const {
    Tensor result = *this;
    if (size(axis) != 1) return result;
    result.sizes_.erase(result.sizes_.begin() + wrapped(axis, dim()));
    result.strides_.erase(result.strides_.begin() + wrapped(axis, dim()));
    return result;
  }
  Tensor squeeze() const {
    Tensor result = *this;
    for (int64_t axis = dim() - 1; axis >= 0; --axis) result = result.squeeze(axis);
    return result;
  }
  Tensor unsqueeze(int64_t axis) const {
    axis = wrapped(axis, dim() + 1);
    Tensor result = *this;
    result.sizes_.insert(result.sizes_.begin() + axis, 1);
    result.strides_.insert(result.strides_.begin() + axis, axis == dim() ? 1 : size(axis) * stride(axis));
    return result;
  }

  // Copies.
  Tensor new_empty(IntArrayRef sizes, TensorOptions given = {}) const {
    return {nullptr, sizes, {}, options().merge_in(given)};
  }
  Tensor new_zeros(IntArrayRef sizes, TensorOptions given = {}) const { return new_empty(sizes, given).zero_(); }
  Tensor new_full(IntArrayRef sizes, Scalar value, TensorOptions given = {}) const {
    return new_empty(sizes, given).fill_(value);
  }
  Tensor clone() const { return new_empty(sizes_).copy_(*this); }
  Tensor contiguous(MemoryFormat = MemoryFormat::Contiguous) const { return is_contiguous() ? *this : clone(); }
  Tensor to(TensorOptions given, bool = false) const {
    given = options().merge_in(given);
    return given.dtype() == type_ && given.device() == device() ? *this : new_empty(sizes_, given).copy_(*this);
  }
  Tensor to(Device where, ScalarType type) const { return to(TensorOptions(type).device(where)); }
  Tensor toType(ScalarType type) const { return to(type); }
  Tensor type_as(const Tensor& other) const { return to(other.scalar_type()); }
  Tensor cuda() const { return to(kCUDA); }
  Tensor cpu() const { return to(kCPU); }
  template <class T>
  T item() const {
    TORCH_CHECK(numel() == 1, "`item` needs one element");
    return *cpu().to(CppTypeToScalarType<T>::value).template data_ptr<T>();
  }
  Scalar item() const { return item<double>(); }

  const Tensor& zero_() const { return fill_(0); }
  const Tensor& fill_(Scalar value) const {
    if (value.value == 0 && is_cuda() && is_contiguous()) {
      cudaMemsetAsync(data_ptr(), 0, nbytes(), c10::cuda::getCurrentCUDAStream());
    } else {
      transfer(nullptr, value.value);
    }
    return *this;
  }
  const Tensor& copy_(const Tensor& from, bool = false) const {
    if (from.sizes_ != sizes_) warpsmith_refuse("`copy_` between tensors of different shapes");
    if (from.type_ == type_ && from.is_contiguous() && is_contiguous()) {
      const auto kind = cudaMemcpyKind(2 * from.is_cuda() + is_cuda());
      cudaMemcpyAsync(data_ptr(), from.data_ptr(), nbytes(), kind, c10::cuda::getCurrentCUDAStream());
    } else if (from.is_cuda() == is_cuda()) {
      transfer(&from, 0);
    } else {
      copy_(from.contiguous().to(device()));
    }
    return *this;
  }

  std::shared_ptr<warpsmith_torch::Storage> storage_;

 private:
  static int64_t wrapped(int64_t axis, int64_t rank) {
    if (axis < -rank || axis >= rank) AT_ERROR("dimension ", axis, " is out of range for a tensor of ", rank);
    return axis < 0 ? axis + rank : axis;
  }

  static IntArrayRef dense_strides(const IntArrayRef& sizes) {
    IntArrayRef strides = sizes;
    std::exclusive_scan(sizes.rbegin(), sizes.rend(), strides.rbegin(), int64_t{1}, std::multiplies<>());
    return strides;
  }

  void transfer(const Tensor* from, double constant) const {
    const Tensor& source = from != nullptr ? *from : *this;
    const auto is_tiny = [](ScalarType type) { return type == kFloat8_e5m2 || type == kFloat8_e4m3fn; };
    if ((is_tiny(type_) || is_tiny(source.type_)) && (from == nullptr || source.type_ != type_))
      warpsmith_refuse("PyTorch's conversions of 8-bit floats");
    if (dim() > warpsmith_torch::most_dimensions) warpsmith_refuse("copies of tensors with over 8 dimensions");
    if (dim() > 1 && is_contiguous() && source.is_contiguous()) {
      const Tensor flat = source.view(-1);
      return view(-1).transfer(from != nullptr ? &flat : nullptr, constant);
    }
    warpsmith_torch::Transfer all{(char*)data_ptr(), from != nullptr ? (char*)from->data_ptr() : nullptr, constant,
                                  numel()};
    std::copy(sizes_.begin(), sizes_.end(), all.sizes);
    std::copy(strides_.begin(), strides_.end(), all.to_strides);
    std::copy(source.strides_.begin(), source.strides_.end(), all.from_strides);
    all.rank = dim();
    all.to_type = type_;
    all.from_type = source.type_;
    for (int64_t i = 0; is_cpu() && i < all.count; ++i) warpsmith_torch::transfer_element(all, i);
    if (is_cpu() || all.count == 0) return;
    if (warpsmith_torch_transfer == nullptr) warpsmith_refuse("this copy of a tensor");
    warpsmith_torch_transfer(all, c10::cuda::getCurrentCUDAStream());
  }

  IntArrayRef sizes_;
  IntArrayRef strides_;
  int64_t offset_ = 0;
  ScalarType type_ = kFloat;
};
using TensorBase = Tensor;
using TensorList = ArrayRef<Tensor>;

inline optional<Device> device_of(const Tensor& tensor) { return tensor.device(); }

inline Tensor empty(IntArrayRef sizes, TensorOptions options = {}) { return {nullptr, sizes, {}, options}; }
inline Tensor full(IntArrayRef sizes, Scalar value, TensorOptions options = {}) {
  return empty(sizes, options).fill_(value);
}
inline Tensor zeros(IntArrayRef sizes, TensorOptions options = {}) { return full(sizes, 0, options); }
inline Tensor ones(IntArrayRef sizes, TensorOptions options = {}) { return full(sizes, 1, options); }
inline Tensor empty_like(const Tensor& like, TensorOptions options = {}) {
  return like.new_empty(like.sizes(), options);
}
inline Tensor empty_like(const Tensor& like, MemoryFormat) { return empty_like(like); }
inline Tensor full_like(const Tensor& like, Scalar value, TensorOptions options = {}) {
  return empty_like(like, options).fill_(value);
}
inline Tensor zeros_like(const Tensor& like, TensorOptions options = {}) { return full_like(like, 0, options); }
inline Tensor ones_like(const Tensor& like, TensorOptions options = {}) { return full_like(like, 1, options); }
inline Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides, TensorOptions options = {}) {
  // A task's `call` may hand over a device pointer and name no device.
  cudaPointerAttributes where;
  cudaPointerGetAttributes(&where, data);
  return {data, sizes, strides, options.device(where.type == cudaMemoryTypeDevice ? kCUDA : kCPU)};
}
inline Tensor from_blob(void* data, IntArrayRef sizes, TensorOptions options = {}) {
  return from_blob(data, sizes, {}, options);
}

}  // namespace at
