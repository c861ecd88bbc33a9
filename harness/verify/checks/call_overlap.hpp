#pragma once

#include <optional>

#include "harness/emulator/checker.hpp"
#include "harness/emulator/observers/touch_map.hpp"

namespace warpsmith {

/// A caller need not wait between calls, so work in a non-blocking stream may run beside the call before. This finds
/// races between the two on the launcher's own memory. The stream rules see to the tensors.
class CallOverlap final : public emulator::Checker {
 public:
  /// Before each call, watched or not.
  void next_call(std::vector<Extent> tensors);

  /// The first between the call that has just ended and the one before it, as a `race`.
  [[nodiscard]] std::optional<Finding> race() const;

  void begin_step(const Step& step) override;
  void release(Address address) noexcept override;
  [[nodiscard]] bool begin_launch(const emulator::Grid& /*grid*/) override { return has_free_stream_; }
  [[nodiscard]] bool needs_one_thread() const override { return true; }
  [[nodiscard]] std::unique_ptr<emulator::Observer> make_observer() override;

 private:
  struct Use {
    Extent range;
    emulator::Touch::Kind kind{};
    int line = 0;
  };

  struct Work {
    Step step;
    std::vector<Use> uses;
  };

  void note(const Use& use);

  std::vector<Extent> tensors_;
  std::vector<Work> before_;
  std::vector<Work> now_;
  bool has_free_stream_ = false;  ///< Until the launcher has used a non-blocking one, nothing is watched.
};

}  // namespace warpsmith
