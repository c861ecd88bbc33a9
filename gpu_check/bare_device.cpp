#include "gpu_check/bare_device.hpp"

#include <algorithm>
#include <map>

#include "harness/gpu/card_device.hpp"

namespace warpsmith::gpu_check {
namespace {

/// The tools slow a kernel down a hundredfold.
constexpr Seconds kernel_time_limit{30};

class BareDevice : public gpu::CardDevice<Device> {
 public:
  BareDevice(int index, bool flush_cache) : CardDevice(index), flush_cache_(flush_cache) {
    card_.set_time_limit(kernel_time_limit);
  }

  [[nodiscard]] const DeviceSpec& spec() const override { return spec_; }

  [[nodiscard]] Address allocate(std::size_t bytes, const std::string& name, std::size_t /*element_bytes*/) override {
    const gpu::Card::Turn turn(card_);
    auto buffer = std::make_unique<gpu::RawBuffer>(card_, std::max<std::size_t>(bytes, 1), name);
    const Address address = buffer->address();
    buffers_[address] = std::move(buffer);
    return address;
  }

  void release(Address address) noexcept override { buffers_.erase(address); }

  void launch(const Launch& launch) override {
    const gpu::Card::Turn turn(card_);
    if (flush_cache_) flusher_.flush();
    gpu::ReadyLaunch(card_, launch).enqueue(card_.stream());
    card_.finish_kernels(1);
  }

 private:
  bool flush_cache_;
  gpu::CacheFlusher flusher_{card_};
  DeviceSpec spec_ = card_.describe();
  std::map<Address, std::unique_ptr<gpu::RawBuffer>> buffers_;
};

}  // namespace

std::unique_ptr<Device> open_bare_device(int index, bool flush_cache) {
  return std::make_unique<BareDevice>(index, flush_cache);
}

}  // namespace warpsmith::gpu_check
