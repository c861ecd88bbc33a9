#pragma once

#include "harness/gpu/memory.hpp"
#include "harness/gpu/module.hpp"

namespace warpsmith::gpu {

/// All of a Device on a card but its description, its allocations and its launches. `Interface` is Device or Gpu.
template <class Interface>
class CardDevice : public Interface {
 public:
  explicit CardDevice(int index, WaitListener waited = {}) : card_(index, std::move(waited)) {}

  [[nodiscard]] std::unique_ptr<Module> load(const DeviceCode& code) override {
    const Card::Turn turn(card_);
    return std::make_unique<CubinModule>(card_, code.cubin);
  }

  void write(Address to, std::span<const std::byte> data) override {
    if (data.empty()) return;
    transfer([&] {
      card_.check(card_.driver().cuMemcpyHtoDAsync(to, data.data(), data.size(), card_.stream()), "uploading");
    });
  }

  void read(Address from, std::span<std::byte> data) override {
    if (data.empty()) return;
    transfer([&] {
      card_.check(card_.driver().cuMemcpyDtoHAsync(data.data(), from, data.size(), card_.stream()), "downloading");
    });
  }

  void fill(const Fill& fill) override {
    transfer([&] { enqueue(card_, fill, card_.stream()); });
  }

  void copy(const Copy& copy) override {
    transfer([&] { enqueue(card_, copy, card_.stream()); });
  }

  void repeat(const Rows& rows) override {
    transfer([&] { enqueue(card_, rows, card_.stream()); });
  }

  [[nodiscard]] TensorMapBytes encode(const TensorMap& map) override {
    const Card::Turn turn(card_);
    return encode_tensor_map(card_, map);
  }

  [[nodiscard]] std::uint64_t resident_clusters(const Launch& launch) override {
    const Card::Turn turn(card_);
    return ReadyLaunch(card_, launch).resident_clusters();
  }

 protected:
  Card card_;

 private:
  void transfer(const std::function<void()>& enqueue_it) {
    const Card::Turn turn(card_);
    enqueue_it();
    card_.finish_transfers();
  }
};

}  // namespace warpsmith::gpu
