#pragma once

#include <memory>
#include <variant>

#include "harness/launch/buffer.hpp"
#include "harness/task/dtype.hpp"
#include "harness/verify/sweeps/compare.hpp"
#include "harness/verify/sweeps/draw.hpp"
#include "harness/verify/sweeps/restride.hpp"

namespace warpsmith {

using sweep::Score;
using Sweep = std::variant<sweep::Draw, sweep::FindChanges, sweep::FindBits, sweep::CompareExactly, sweep::SumRows,
                           sweep::Compare, sweep::Approach, sweep::NoteMove, sweep::Restride>;

/// A tensor in a Processor's memory. Copies share it.
struct Array {
  sweep::Elements elements;
  std::size_t count = 0;
  std::shared_ptr<const void> owner;

  [[nodiscard]] static Array at(Address address, DType dtype, std::size_t count, std::shared_ptr<const void> owner) {
    return {{address, dtype, static_cast<int>(info(dtype).bytes)}, count, std::move(owner)};
  }

  [[nodiscard]] static Array on_host(std::span<const std::byte> bytes, DType dtype,
                                     std::shared_ptr<const void> owner = {}) {
    return at(reinterpret_cast<Address>(bytes.data()), dtype, bytes.size() / info(dtype).bytes, std::move(owner));
  }
};

/// One for each of a task's tensors, empty unless it is an output.
using Outputs = std::vector<Array>;

/// Where the harness draws inputs and judges outputs: on the host, or on the GPU that holds them. Both give the same.
class Processor {
 public:
  virtual ~Processor() = default;

  /// Whether its memory is beyond a candidate's kernels. If not, nothing true may be in it while one runs.
  [[nodiscard]] virtual bool is_private() const = 0;

  [[nodiscard]] virtual Array zeros(DType dtype, std::size_t count) = 0;

  /// What a device's buffer holds, to be read before the buffer is written again.
  [[nodiscard]] virtual Array view(Device& device, const std::shared_ptr<Buffer>& buffer, DType dtype) = 0;

  /// Fills a device's buffer.
  virtual void draw(const sweep::Source& source, Device& device, const Extent& to, DType dtype) = 0;

  /// Copies an array into a device's buffer.
  virtual void store(const Array& array, Device& device, Address to) = 0;

  /// Over the first `count` elements.
  virtual Score run(const Sweep& sweep, std::size_t count) = 0;

  [[nodiscard]] virtual std::uint64_t bits_at(const Array& array, std::size_t index) = 0;

  [[nodiscard]] double value_at(const Array& array, std::size_t index) {
    return from_bits(array.elements.dtype, bits_at(array, index));
  }

  /// All of it, on the host.
  [[nodiscard]] virtual Bytes read(const Array& array) = 0;
};

/// Serves any device, by copying tensors to and from it.
[[nodiscard]] std::unique_ptr<Processor> make_host_processor();

/// Serves only `device`, with kernels, so that no tensor leaves it. A failure of those is an EnvironmentError.
[[nodiscard]] std::unique_ptr<Processor> make_device_processor(Device& device);

}  // namespace warpsmith
