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

/// Decides, for one call, whether to try again and when.
class RetryPolicy {
 public:
  RetryPolicy(const Limits& limits, std::uint64_t seed)
      : limits_(limits), random_(seed), next_wait_(limits.first_wait) {}

  /// Empty to give up. `has_answered`: whether this server has ever given a reply.
  [[nodiscard]] std::optional<Seconds> wait_after(const FailedAttempt& attempt, bool has_answered);

 private:
  Limits limits_;
  Random random_;
  Seconds next_wait_;
  int broken_replies_ = 0;
};

/// Returns false, at once, on a stop request.
[[nodiscard]] bool pause(Seconds time, const std::stop_token& stop);

}  // namespace warpsmith::llm
