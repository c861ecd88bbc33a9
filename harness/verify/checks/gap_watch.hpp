#pragma once

#include "harness/emulator/checker.hpp"
#include "harness/verify/workspace.hpp"

namespace warpsmith {

/// Finds the line that stores between the elements of a strided tensor, even what was there, or that touches memory
/// before a misaligned one. Both lie inside the allocation, so the emulator's bounds do not see them.
class GapWatch final : public emulator::Checker {
 public:
  /// The workspace must outlive it.
  GapWatch(const Workspace& workspace, Axes axes);

  [[nodiscard]] bool begin_launch(const emulator::Grid& /*grid*/) override { return !gapped_.empty(); }
  [[nodiscard]] std::unique_ptr<emulator::Observer> make_observer() override;

 private:
  class Watcher;

  struct Gapped {
    const Tensor& tensor;
    const TensorLayout& layout;
    Extent buffer;
  };

  Axes axes_;
  std::vector<Gapped> gapped_;
};

}  // namespace warpsmith
