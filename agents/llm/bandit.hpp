#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "harness/base/random.hpp"

namespace warpsmith::llm {

/// What one model has cost and brought in one role.
struct Arm {
  int picks = 0;
  int calls = 0;  ///< That have ended.
  double usd = 0;
  double tokens = 0;
  int wins = 0;
  double log_gain = 0;  ///< Over its wins.

  void spend(std::optional<double> call_usd, std::optional<std::int64_t> call_tokens);

  /// `gain` is a ratio; one of 1 or less brings nothing.
  void reward(double gain);
};

/// Thompson sampling of gain for each dollar; or for each token, or call, unless every arm has a cost in that unit.
/// Each arm is tried first.
[[nodiscard]] std::size_t pick_arm(std::span<const Arm> arms, Random& random);

}  // namespace warpsmith::llm
