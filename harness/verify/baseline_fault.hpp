#pragma once

#include "harness/base/error.hpp"
#include "harness/base/finding.hpp"

namespace warpsmith {

/// The task's own source failed while it served as the oracle or the yardstick. That makes the task unusable for any
/// other file, and is a verdict on the source itself.
class BaselineFault : public InputError {
 public:
  BaselineFault(const std::string& message, Finding own_finding)
      : InputError(message), finding(std::move(own_finding)) {}

  Finding finding;
};

}  // namespace warpsmith
