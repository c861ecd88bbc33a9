#include "gpu_check/bare_device.hpp"

#include <algorithm>
#include <map>

#include "harness/gpu/memory.hpp"
#include "harness/gpu/module.hpp"

namespace warpsmith::gpu_check {
namespace {

/// The tools slow a kernel down a hundredfold.
constexpr Seconds kernel_time_limit{30};

class BareDevice : public Device {
 public:
  BareDevice(int index, bool flush_cache) : card_(index), flush_cache_(flush_cache) {
    card_.set_time_limit(kernel_time_limit);
  }

  [[nodiscard]] const DeviceSpec& spec() const override { return spec_; }

  [[nodiscard]] std::unique_ptr<Module> load(const DeviceCode& code) override {
    const gpu::Card::Turn turn(card_);
    return std::make_unique<gpu::CubinModule>(card_, code.cubin);
  }

  [[nodiscard]] Address allocate(std::size_t bytes, const std::string& name, std::size_t /*element_bytes*/) override {
    const gpu::Card::Turn turn(card_);
    auto buffer = std::make_unique<gpu::Buffer>(card_, std::max<std::size_t>(bytes, 1), name);
    const Address address = buffer->address();
    buffers_[address] = std::move(buffer);
    return address;
  }

  void release(Address address) noexcept override { buffers_.erase(address); }

  void write(Address to, std::span<const std::byte> data) override {
    run([&] {
      card_.check(card_.driver().cuMemcpyHtoDAsync(to, data.data(), data.size(), card_.stream()), "uploading");
    });
  }

  void read(Address from, std::span<std::byte> data) override {
    run([&] {
      card_.check(card_.driver().cuMemcpyDtoHAsync(data.data(), from, data.size(), card_.stream()), "downloading");
    });
  }

  void fill(const Fill& fill) override {
    run([&] { gpu::enqueue(card_, fill, card_.stream()); });
  }

  void copy(const Copy& copy) override {
    run([&] { gpu::enqueue(card_, copy, card_.stream()); });
  }

  void launch(const Launch& launch) override {
    run([&] {
      if (flush_cache_) flusher_.flush();
      gpu::ReadyLaunch(card_, launch).enqueue(card_.stream());
    });
  }

 private:
  void run(const std::function<void()>& enqueue) {
    const gpu::Card::Turn turn(card_);
    enqueue();
    card_.finish_kernels(1);
  }

  gpu::Card card_;
  bool flush_cache_;
  gpu::CacheFlusher flusher_{card_};
  DeviceSpec spec_ = card_.describe();
  std::map<Address, std::unique_ptr<gpu::Buffer>> buffers_;
};

}  // namespace

std::unique_ptr<Device> open_bare_device(int index, bool flush_cache) {
  return std::make_unique<BareDevice>(index, flush_cache);
}

}  // namespace warpsmith::gpu_check
