#pragma once

#include <string>
#include <vector>

#include "harness/base/json_fwd.hpp"
#include "harness/base/process.hpp"

namespace warpsmith {

/// Runs the built program as a user would, with a working folder and a data folder of its own. The cache is shared
/// between tests, which saves time.
class ProgramRunner {
 public:
  ProgramRunner();

  [[nodiscard]] Path folder() const { return root_.path() / "work"; }
  [[nodiscard]] Path home() const { return root_.path() / "home"; }

  /// Gives later runs the test driver's GPU.
  void use_fake_gpu();

  [[nodiscard]] Command command(std::vector<std::string> arguments) const;
  [[nodiscard]] ProcessResult run(std::vector<std::string> arguments) const;

  /// With --json. Fails the test unless the status is as expected and the output is one object.
  [[nodiscard]] Json json(std::vector<std::string> arguments, int status = 0) const;

  Environment environment;
  std::function<bool()> confine;  ///< As a Command's.

 private:
  TemporaryFolder root_;
};

}  // namespace warpsmith
