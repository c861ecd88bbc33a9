#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpsmith::agents {

struct Plan {
  std::string technique;     ///< A few words, under which the lesson is kept.
  std::string text;          ///< May be empty.
  double expected_gain = 0;  ///< The planner's guess, as a ratio; 0 if it made none.

  /// Whether the planner sees nothing worth changing.
  [[nodiscard]] bool is_none() const;
};

/// The plans in a planner's prose, in its order. There is always one: prose of no known form is a plan as it stands.
[[nodiscard]] std::vector<Plan> plans_in(std::string_view prose);

}  // namespace warpsmith::agents
