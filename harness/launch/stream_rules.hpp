#pragma once

#include <functional>
#include <string_view>

#include "harness/launch/device.hpp"

namespace warpsmith {

/// Holds a candidate's calls to the conduct of the baseline's. What the baseline does once is allowed from then on.
class StreamRules {
 public:
  /// `call` is the task's.
  explicit StreamRules(std::string_view call);

  /// Throws a `rule_violation` or a `race`. `baseline` gives its conduct on the same case, and is seldom needed.
  void check(const StreamConduct& candidate, const std::function<StreamConduct()>& baseline);

 private:
  StreamConduct allowed_;
};

}  // namespace warpsmith
