#pragma once

#include <utility>

#include "harness/launch/device.hpp"

namespace warpsmith {

/// What memory holds before anything is written to it. Every float type reads it as a NaN that no arithmetic makes.
inline constexpr std::byte poison{0xff};

/// An owned allocation on a device.
class Buffer {
 public:
  Buffer(Device& device, std::size_t bytes, const std::string& name, std::size_t element_bytes)
      : device_(&device), extent_{device.allocate(bytes, name, element_bytes), bytes} {}
  Buffer(Buffer&& other) noexcept : device_(std::exchange(other.device_, nullptr)), extent_(other.extent_) {}
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(extent_, other.extent_);
    return *this;
  }
  ~Buffer() {
    if (device_ != nullptr) device_->release(extent_.address);
  }

  [[nodiscard]] const Extent& extent() const { return extent_; }

 private:
  Device* device_;
  Extent extent_;
};

}  // namespace warpsmith
