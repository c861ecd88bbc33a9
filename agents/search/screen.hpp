#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/base/finding.hpp"
#include "harness/compile/slice.hpp"
#include "harness/task/task.hpp"

namespace warpsmith {
struct BuildSettings;
}  // namespace warpsmith

namespace warpsmith::agents {

/// Keeps out of the user's file whatever a model writes that judging would not check.
class Screen {
 public:
  /// `slice` is the baseline's, and must outlive the screen.
  Screen(const Task& task, const std::string& architecture, const Slice& slice);

  struct Result {
    std::string text;              ///< The slice, less what can be removed without asking.
    std::optional<Finding> fault;  ///< What only its writer can mend.
  };

  [[nodiscard]] Result pass(const std::string& text) const;

  /// What the user should know of a whole file before using it.
  [[nodiscard]] std::optional<std::string> caveat(const std::string& file) const;

 private:
  std::shared_ptr<const BuildSettings> settings_;
  const Slice& slice_;
};

}  // namespace warpsmith::agents
