#pragma once

#include "harness/emulator/emulator.hpp"

namespace warpsmith::emulator {

/// The clusters of a launch that run, in order: all, or those that hold the blocks that the settings sample.
class ClusterChoice {
 public:
  ClusterChoice(const LaunchShape& shape, const Settings& settings);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] bool is_sample() const { return size_ < extent_.count(); }

  /// A cluster's place in the grid of clusters.
  [[nodiscard]] Dim3 operator[](std::uint64_t index) const;

 private:
  Dim3 extent_;
  std::uint64_t size_ = 0;
  std::vector<Dim3> named_;
};

}  // namespace warpsmith::emulator
