#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "harness/base/random.hpp"

namespace warpsmith::agents {

/// A correct candidate that could be a parent.
struct Member {
  double speedup = 1;
  int children = 0;  ///< Plans made from it, or from it with other constants.
};

/// Picks which parent to extend.
class Strategy {
 public:
  virtual ~Strategy() = default;

  /// An index into the population, which is never empty and has the fastest first.
  [[nodiscard]] virtual std::size_t choose(std::span<const Member> population, Random& random) = 0;
};

/// Throws InputError for an unknown name.
[[nodiscard]] std::unique_ptr<Strategy> make_strategy(std::string_view name);

}  // namespace warpsmith::agents
