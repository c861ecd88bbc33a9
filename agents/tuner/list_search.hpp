#pragma once

#include <cstdint>
#include <optional>

#include "agents/tuner/configurations.hpp"

namespace warpsmith::agents {

/// Goes through the user's configurations, each once. There may be far more than the budget allows, so it takes turns
/// between one drawn at random and the one most like the best so far.
class ListSearch {
 public:
  ListSearch(std::span<const Configuration> listed, std::uint64_t seed);

  /// A place in the list; empty once all have been given.
  [[nodiscard]] std::optional<std::size_t> next();
  void report(std::size_t place, double speedup);

  [[nodiscard]] const Configuration& at(std::size_t place) const { return listed_[place]; }

 private:
  std::vector<Configuration> listed_;
  std::vector<std::size_t> untried_;  ///< Shuffled.
  std::optional<std::size_t> best_;
  double best_speedup_ = 0;
};

}  // namespace warpsmith::agents
