#pragma once

#include <string>
#include <vector>

#include "harness/base/json_fwd.hpp"

namespace warpsmith {

/// A line of released.txt, with those that continue it.
struct Released {
  std::string subject;
  std::vector<std::string> names;
};

/// `kind` is "command", "tool", "keys" or "json".
[[nodiscard]] std::vector<Released> released(const std::string& kind);

/// Fails the test if the object lacks a field that was released under this name. It may have more.
void expect_released_fields(const std::string& subject, const Json& object);

}  // namespace warpsmith
