#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <thread>

#include "harness/base/pause.hpp"

namespace warpsmith::agents {

using TimeLimit = std::optional<Clock::time_point>;

/// A stop request that comes at a given time, or with an outer one.
class Cutoff {
 public:
  Cutoff(TimeLimit time, const std::stop_token& outer)
      : alarm_([this, time](const std::stop_token& own) {
          pause_until(time.value_or(Clock::time_point::max()), own);
          trip();
        }),
        relay_(outer, [this] { trip(); }) {}

  void trip() { source_.request_stop(); }
  [[nodiscard]] bool tripped() const { return source_.stop_requested(); }
  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::jthread alarm_;
  std::stop_callback<std::function<void()>> relay_;
};

}  // namespace warpsmith::agents
