#include <fmt/core.h>

#include "harness/base/error.hpp"
#include "harness/base/finding.hpp"
#include "harness/compile/own_kernels.hpp"
#include "harness/verify/processor.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t blocks_per_sm = 16;
constexpr std::size_t least_elements_per_thread = 32;

template <class Value>
Bytes argument(const Value& value) {
  const auto bytes = std::as_bytes(std::span(&value, 1));
  return {bytes.begin(), bytes.end()};
}

/// A file's values are in the host's memory, and a formula must round as the host's maths library does.
bool needs_host(const sweep::Source& source) { return source.arrangement.kind == sweep::Arrangement::Kind::given; }

class DeviceProcessor : public Processor {
 public:
  explicit DeviceProcessor(Device& device)
      : device_(device),
        code_(compile_own_kernels("harness/verify/sweeps/kernels.cu", device.spec().architecture())),
        module_(device.load(code_)),
        most_blocks_(blocks_per_sm * device.spec().sms),
        block_scores_(device, most_blocks_ * sizeof(Score), "the harness's scores", sizeof(Score)) {}

  [[nodiscard]] bool is_private() const override { return false; }

  [[nodiscard]] Array zeros(DType dtype, std::size_t count) override {
    const std::size_t width = info(dtype).bytes;
    const auto buffer = std::make_shared<Buffer>(device_, count * width, "the harness's sums", width);
    device_.fill({buffer->extent()});
    return view(device_, buffer, dtype);
  }

  [[nodiscard]] Array view(Device& /*device*/, const std::shared_ptr<Buffer>& buffer, DType dtype) override {
    return Array::at(buffer->extent().address, dtype, buffer->extent().bytes / info(dtype).bytes, buffer);
  }

  void draw(const sweep::Source& source, Device& /*device*/, const Extent& to, DType dtype) override {
    const Array tensor = Array::at(to.address, dtype, to.bytes / info(dtype).bytes, nullptr);
    run(sweep::Draw{source, tensor.elements}, tensor.count);
  }

  void store(const Array& array, Device& /*device*/, Address to) override {
    if (array.count > 0) device_.copy({{to, array.count * array.elements.width}, array.elements.address});
  }

  Score run(const Sweep& sweep, std::size_t count) override {
    if (const auto* draw = std::get_if<sweep::Draw>(&sweep); draw != nullptr && needs_host(draw->source)) {
      make_host_processor()->draw(draw->source, device_, {draw->tensor.address, count * draw->tensor.width},
                                  draw->tensor.dtype);
      return {};
    }
    if (const auto* find = std::get_if<sweep::FindChanges>(&sweep); find != nullptr && needs_host(find->source)) {
      const Bytes held = read({find->tensor, count});
      return sweep::FindChanges{find->source, Array::on_host(held, find->tensor.dtype).elements}({0, count});
    }
    const std::size_t blocks = std::min(count / (sweep::block_threads * least_elements_per_thread) + 1, most_blocks_);
    std::visit([&](const auto& own) { launch(own.kernel, argument(own), count, blocks); }, sweep);
    std::vector<Score> scores(blocks);
    device_.read(block_scores_.extent().address, std::as_writable_bytes(std::span(scores)));
    Score total;
    for (const Score& score : scores) total.add(score);
    return total;
  }

  [[nodiscard]] std::uint64_t bits_at(const Array& array, std::size_t index) override {
    const std::size_t width = array.elements.width;
    std::uint64_t bits = 0;
    device_.read(array.elements.address + index * width, std::as_writable_bytes(std::span(&bits, 1)).first(width));
    return bits;
  }

  [[nodiscard]] Bytes read(const Array& array) override {
    Bytes bytes(array.count * array.elements.width);
    if (!bytes.empty()) device_.read(array.elements.address, bytes);
    return bytes;
  }

 private:
  void launch(const char* name, Bytes sweep, sweep::Index count, std::size_t blocks) {
    const KernelInfo kernel{.symbol = name, .name = name};
    const LaunchShape shape{.grid = {static_cast<std::uint32_t>(blocks)}, .block = {sweep::block_threads}};
    try {
      device_.launch({module_.get(),
                      &kernel,
                      shape,
                      {std::move(sweep), argument(count), argument(block_scores_.extent().address)}});
    } catch (const Rejection& rejection) {
      throw EnvironmentError(
          fmt::format("a kernel of warpsmith's own failed on the {}, and the file is not to blame: {}",
                      device_.spec().name, rejection.what()));
    }
  }

  Device& device_;
  DeviceCode code_;
  std::unique_ptr<Module> module_;
  std::size_t most_blocks_;
  Buffer block_scores_;
};

}  // namespace

std::unique_ptr<Processor> make_device_processor(Device& device) { return std::make_unique<DeviceProcessor>(device); }

}  // namespace warpsmith
