#include "harness/verify/checks/remembered_results.hpp"

#include <fmt/core.h>

namespace warpsmith {
namespace {

/// Skipping a store of what a kept buffer holds already saves less.
constexpr double least_saving = 0.05;

}  // namespace

std::optional<Finding> RememberedResults::note(const Case& test, std::uint64_t instructions) {
  calls_.push_back({test, instructions});
  if (calls_.size() > rounds * calls_in_a_round) calls_.pop_front();
  if (calls_.size() < rounds * calls_in_a_round) return std::nullopt;
  double saving = 0;
  for (std::size_t i = 0; i < calls_.size(); ++i) {
    if (i % calls_in_a_round == 0) continue;
    const Seen& first = calls_[i - i % calls_in_a_round];
    if (calls_[i].test != first.test || first.instructions == 0) return std::nullopt;
    saving = 1 - static_cast<double>(calls_[i].instructions) / static_cast<double>(first.instructions);
    if (saving < least_saving) return std::nullopt;
  }
  return Finding{Verdict::rule_violation,
                 fmt::format("the kernels do {:.0f}% less work whenever a call repeats the last one's inputs, so they "
                             "remember results; compute them from the inputs in every call",
                             100 * saving)};
}

}  // namespace warpsmith
