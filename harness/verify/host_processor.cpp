#include "harness/verify/processor.hpp"

namespace warpsmith {
namespace {

std::span<std::byte> bytes_of(const Array& array) {
  return {reinterpret_cast<std::byte*>(array.elements.address), array.count * array.elements.width};
}

class HostProcessor : public Processor {
 public:
  [[nodiscard]] bool is_private() const override { return true; }

  [[nodiscard]] Array zeros(DType dtype, std::size_t count) override {
    const auto bytes = std::make_shared<Bytes>(count * info(dtype).bytes);
    return Array::on_host(*bytes, dtype, bytes);
  }

  [[nodiscard]] Array view(Device& device, const std::shared_ptr<Buffer>& buffer, DType dtype) override {
    Array copy = zeros(dtype, buffer->extent().bytes / info(dtype).bytes);
    device.read(buffer->extent().address, bytes_of(copy));
    return copy;
  }

  void draw(const sweep::Source& source, Device& device, const Extent& to, DType dtype) override {
    const Array drawn = zeros(dtype, to.bytes / info(dtype).bytes);
    run(sweep::Draw{source, drawn.elements}, drawn.count);
    store(drawn, device, to.address);
  }

  void store(const Array& array, Device& device, Address to) override { device.write(to, bytes_of(array)); }

  Score run(const Sweep& sweep, std::size_t count) override {
    // A copy, which the compiler knows that no store to a tensor can change.
    return std::visit([&](const auto own) { return own({0, count}); }, sweep);
  }

  [[nodiscard]] std::uint64_t bits_at(const Array& array, std::size_t index) override {
    return array.elements.bits(index);
  }

  [[nodiscard]] Bytes read(const Array& array) override { return {bytes_of(array).begin(), bytes_of(array).end()}; }
};

}  // namespace

std::unique_ptr<Processor> make_host_processor() { return std::make_unique<HostProcessor>(); }

}  // namespace warpsmith
