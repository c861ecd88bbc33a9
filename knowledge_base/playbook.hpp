#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/evaluation.hpp"

namespace warpsmith {

/// A way to make a kernel faster that is known before any run.
struct Technique {
  std::string name;
  std::string symptom;
  std::string method;
  std::string backfires;
  std::vector<std::string> bounds;  ///< The bottlenecks that it helps with.
  std::vector<std::string> dtypes;  ///< Empty for any.
  int min_compute_capability = 0;

  [[nodiscard]] bool fits(std::string_view bound, std::string_view dtype, const DeviceName& device) const;
};

/// Reads playbook/techniques.toml, or the user's own. Throws InputError.
[[nodiscard]] std::vector<Technique> load_playbook();

}  // namespace warpsmith
