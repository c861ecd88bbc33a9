#include "harness/verify/allowance.hpp"

#include <algorithm>
#include <tuple>

namespace warpsmith {

bool Allowance::allows(Verdict kind) const {
  return kind == Verdict::rule_violation || std::ranges::count(task_.allowed, kind) > 0;
}

void Allowance::begin(bool is_baseline, std::uint64_t seed) {
  if (std::exchange(seed_, seed) != seed) baseline_.reset();
  is_baseline_ = is_baseline;
  needs_baseline_ = false;
  accepted_.clear();
}

bool Allowance::accepts(const Finding& finding, const Axes& axes) {
  if (!allows(finding.verdict)) return false;
  const auto key = [](const Finding& of) { return std::tie(of.verdict, of.place); };
  const auto is_alike = [&](const Finding& other) { return key(other) == key(finding); };
  const std::scoped_lock lock(mutex_);
  needs_baseline_ |= !is_baseline_ && !baseline_;
  if (!is_baseline_ && (!baseline_ || std::ranges::none_of(*baseline_, is_alike))) return false;

  // Which is kept, and where, must not depend on the thread that came first.
  auto kept = std::ranges::lower_bound(accepted_, key(finding), {}, key);
  if (kept == accepted_.end() || !is_alike(*kept)) {
    kept = accepted_.insert(kept, finding);
  } else if (kept->axes == axes && std::tie(finding.line, finding.message) < std::tie(kept->line, kept->message)) {
    *kept = finding;
  } else {
    return true;
  }
  kept->axes = axes;
  return true;
}

}  // namespace warpsmith
