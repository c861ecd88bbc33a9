#pragma once

#include <memory>
#include <vector>

#include "harness/base/random.hpp"
#include "harness/emulator/checker.hpp"
#include "harness/task/dtype.hpp"

namespace warpsmith::infer {

/// What a tensor holds in a probe.
struct Filling {
  enum class Kind {
    random,     ///< From `low` to `high`.
    one_span,   ///< `low`, then `high` ever after: offsets that give the first row everything.
    ascending,  ///< Its own positions, from 0 again after `high`.
  };

  Kind kind = Kind::random;
  double low = 0;
  double high = 0;
};

/// What one call did to one tensor. Positions count its elements.
struct Touches {
  std::int64_t first = 0;  ///< Negative if it reached before the start.
  std::int64_t end = 0;
  std::int64_t written = 0;  ///< Distinct elements.
  bool is_touched = false;
  bool is_read_first = false;  ///< Some element is read before it is written.
  bool is_passed_on = false;   ///< Some element is read by a later step than the one that wrote it.
  bool is_updated = false;     ///< By atomics.
};

/// Records what kernels, copies and memsets touch in tensors whose extents are not known. Each lies in a vast
/// allocation, and gets its values page by page as they are reached.
class TouchWatch final : public emulator::Checker {
 public:
  explicit TouchWatch(Device& device);
  ~TouchWatch() override;

  /// `start` lies within `whole`.
  void watch(const Extent& whole, Address start, DType dtype, const Filling& filling);

  [[nodiscard]] Touches touches(std::size_t tensor) const;

  /// In order of position.
  [[nodiscard]] std::vector<double> written_values(std::size_t tensor) const;

  [[nodiscard]] const std::vector<LaunchShape>& launches() const { return launches_; }

  /// Whether threads work together on tiles: in shared memory, or by accesses wider than an element.
  [[nodiscard]] bool works_in_tiles() const { return works_in_tiles_; }

  [[nodiscard]] bool begin_launch(const emulator::Grid& /*grid*/) override { return true; }
  [[nodiscard]] bool needs_one_thread() const override { return true; }
  [[nodiscard]] std::unique_ptr<emulator::Observer> make_observer() override;
  void begin_step(const Step& step) override;

 private:
  class Watched;
  class Relay;

  [[nodiscard]] Watched* holding(Address address);

  Device& device_;
  std::vector<Watched> tensors_;
  std::vector<LaunchShape> launches_;
  std::uint8_t step_ = 0;  ///< Never 0 once a step has begun.
  bool works_in_tiles_ = false;
};

}  // namespace warpsmith::infer
