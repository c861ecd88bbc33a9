#pragma once

#include <cstdint>
#include <map>

#include "harness/launch/device.hpp"

namespace warpsmith {

/// Builds a plan. CUDA orders the default stream against every blocking stream without being asked; this writes that
/// order down as events, so that a replay needs no rule but the plan's own.
class PlanRecorder {
 public:
  /// `stream` is the launcher's own handle.
  void add(Operation operation, std::uint64_t stream);

  LaunchPlan plan;

 private:
  void order(std::uint32_t earlier, std::uint32_t later);

  /// For each blocking stream, whether it has work that the default stream has not waited for.
  std::map<std::uint32_t, bool> ahead_;

  /// For each, how much of the default stream's work it has waited for.
  std::map<std::uint32_t, std::size_t> seen_;
  std::size_t default_work_ = 0;
};

}  // namespace warpsmith
