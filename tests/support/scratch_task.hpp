#pragma once

#include <string>

#include "harness/base/files.hpp"

namespace warpsmith {

/// y = factor * x, over up to 100,000 elements.
extern const std::string scale_definition;
extern const std::string scale_kernel;
extern const std::string scale_reference;

/// A task in a folder of its own, whose path holds a space and an accent.
class ScratchTask {
 public:
  explicit ScratchTask(const std::string& definition = scale_definition, const std::string& kernel = scale_kernel,
                       const std::string& reference = scale_reference);

  [[nodiscard]] Path folder() const { return root_.path() / "my tâche"; }
  [[nodiscard]] Path file() const { return folder() / "task.toml"; }

 private:
  TemporaryFolder root_;
};

/// `text` with `from`, which must be in it, replaced.
[[nodiscard]] std::string edited(const std::string& text, const std::string& from, const std::string& to);

}  // namespace warpsmith
