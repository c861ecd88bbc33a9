#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "harness/compile/run_compiler.hpp"

namespace warpsmith {

/// The functions that tell the time. A launcher that can reach one holds a function of that name after `wrap_prefix`.
inline constexpr std::array clock_functions{"clock_gettime", "gettimeofday", "timespec_get", "time", "clock"};
inline constexpr std::string_view wrap_prefix = "__wrap_";

/// The host compiler, and what is built once for it and kept in the cache: the stand-in runtime and the precompiled
/// prelude. Throws EnvironmentError if the compiler is missing or cannot build them.
class HostTools {
 public:
  HostTools();

  /// Changes when the compiler, the toolkit, the stand-in runtime or a prelude does.
  [[nodiscard]] const std::string& identity() const { return identity_; }

  /// The executable of a launcher's host view; empty if it does not build.
  [[nodiscard]] std::optional<std::string> build_launcher(const std::string& source,
                                                          const std::vector<std::string>& flags,
                                                          const CompilerLimits& limits) const;

  /// Links an object into `folder`/launcher.
  [[nodiscard]] ProcessResult link_launcher(const Path& folder, const std::string& object,
                                            const CompilerLimits& limits) const;

  /// The stand-in runtime's object file.
  [[nodiscard]] Path runtime() const;

 private:
  [[nodiscard]] Path precompiled_prelude() const;

  std::string identity_;
};

}  // namespace warpsmith
