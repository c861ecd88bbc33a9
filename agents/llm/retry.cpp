#include "agents/llm/retry.hpp"

#include <algorithm>

namespace warpsmith::llm {
namespace {

/// A reply that breaks off may still be billed, so patience with those is counted, not timed.
constexpr int most_broken_replies = 4;

std::optional<Seconds> patience(const FailedAttempt& attempt, bool has_answered, const Limits& limits) {
  switch (attempt.kind) {
    case FaultKind::rate_limit:
      return limits.patience;
    case FaultKind::transient:
      return has_answered || attempt.retry_after ? limits.patience : limits.patience_if_never_answered;
    case FaultKind::unreachable:
      return has_answered ? limits.patience : limits.patience_if_never_reached;
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<Seconds> RetryPolicy::wait_after(const FailedAttempt& attempt, bool has_answered) {
  const std::optional<Seconds> limit = patience(attempt, has_answered, limits_);
  if (!limit || (attempt.had_text && ++broken_replies_ >= most_broken_replies)) return std::nullopt;
  // The jitter keeps calls that failed together from returning together.
  const Seconds own_wait = next_wait_ * (0.75 + 0.25 * random_.uniform());
  next_wait_ = std::min(2 * next_wait_, limits_.longest_wait);
  const Seconds wait = std::max(own_wait, attempt.retry_after.value_or(Seconds{}));
  return attempt.since_first_failure + wait <= std::min(*limit, limits_.patience) ? std::optional(wait) : std::nullopt;
}

Limits RetryPolicy::limits_of_attempt() const {
  Limits limits = limits_;
  if (limits.call) limits.total = *limits.call - (Clock::now() - began_);
  return limits;
}

bool RetryPolicy::misses_deadline(Seconds wait) const {
  return limits_.call && Clock::now() - began_ + wait >= *limits_.call;
}

Seconds RetryPolicy::note_failure() {
  if (!first_failure_) first_failure_ = Clock::now();
  return Clock::now() - *first_failure_;
}

}  // namespace warpsmith::llm
