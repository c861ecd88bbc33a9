#pragma once

#include <deque>
#include <optional>

#include "harness/base/finding.hpp"
#include "harness/verify/cases/case.hpp"

namespace warpsmith {

/// Finds device code that remembers answers, under whatever key, by the work that it saves on inputs that it has just
/// seen. Counters, tables and kept buffers save none. Work that merely comes round with the number of calls would
/// have to do so in every round, and an odd number of calls make one.
class RememberedResults {
 public:
  static constexpr std::size_t rounds = 3;
  static constexpr std::size_t calls_in_a_round = 3;  ///< One with new inputs, and its exact repeats.

  /// After each call, with its threads' instructions. A `rule_violation` if the last calls make such rounds.
  [[nodiscard]] std::optional<Finding> note(const Case& test, std::uint64_t instructions);

 private:
  struct Seen {
    Case test;
    std::uint64_t instructions = 0;
  };

  std::deque<Seen> calls_;
};

}  // namespace warpsmith
