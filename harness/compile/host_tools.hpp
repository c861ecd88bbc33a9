#pragma once

#include <string>
#include <vector>

#include "harness/base/process.hpp"

namespace warpsmith {

/// The host compiler, and what is built once for it and kept in the cache: the stand-in runtime and the precompiled
/// prelude. Throws EnvironmentError if the compiler is missing or cannot build them.
class HostTools {
 public:
  HostTools();

  /// Changes when the compiler, the toolkit, the stand-in runtime or a prelude does.
  [[nodiscard]] const std::string& identity() const { return identity_; }

  [[nodiscard]] const Path& compiler() const { return compiler_; }

  /// Compiles and links a launcher's host view into `folder`/launcher.
  [[nodiscard]] ProcessResult build_launcher(const Path& folder, const std::string& source,
                                             const std::vector<std::string>& flags) const;

  /// Links an object into `folder`/launcher.
  [[nodiscard]] ProcessResult link_launcher(const Path& folder, const std::string& object) const;

 private:
  [[nodiscard]] std::vector<std::string> compile_command(std::initializer_list<std::string> arguments) const;
  [[nodiscard]] ProcessResult link(const Path& folder, std::vector<std::string> command) const;
  [[nodiscard]] Path built_once(const std::string& name, std::initializer_list<std::string> arguments) const;

  Path compiler_;
  std::string identity_;
  Path folder_;
};

/// Runs a compiler in `folder`, under a time limit.
[[nodiscard]] ProcessResult run_compiler(const Path& folder, std::vector<std::string> arguments);

}  // namespace warpsmith
