#pragma once

#include <optional>
#include <stop_token>

#include "agents/llm/fault.hpp"
#include "agents/llm/provider.hpp"
#include "harness/base/process.hpp"
#include "harness/base/random.hpp"

namespace warpsmith::llm {

struct FailedAttempt {
  FaultKind kind;
  std::optional<Seconds> retry_after;  ///< The server's wish.
  bool had_text = false;
  Seconds since_first_failure{};
};

/// Decides, for one call that begins now, whether to try again and when.
class RetryPolicy {
 public:
  RetryPolicy(const Limits& limits, std::uint64_t seed)
      : limits_(limits), random_(seed), next_wait_(limits.first_wait) {}

  /// Empty to give up. `has_answered`: whether this server has ever given a reply.
  [[nodiscard]] std::optional<Seconds> wait_after(const FailedAttempt& attempt, bool has_answered);

  /// With no more time than the call has left.
  [[nodiscard]] Limits limits_of_attempt() const;
  [[nodiscard]] bool misses_deadline(Seconds wait) const;

  /// Returns the time since the first.
  [[nodiscard]] Seconds note_failure();

 private:
  Limits limits_;
  Random random_;
  Seconds next_wait_;
  int broken_replies_ = 0;
  Clock::time_point began_ = Clock::now();
  std::optional<Clock::time_point> first_failure_;
};

}  // namespace warpsmith::llm
