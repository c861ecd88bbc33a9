#pragma once

#include <optional>
#include <string>

#include "harness/compile/build.hpp"
#include "harness/compile/split.hpp"

namespace warpsmith {

/// The executable for a host view. Most candidates change only kernels, so it is cached by its own code alone.
class FastLauncher {
 public:
  /// `tested` are macros that the file asks about. The build fails if the host's headers define one, since NVRTC's
  /// stand-ins for those headers would not. All arguments must outlive the launcher.
  FastLauncher(const HostView& view, const Outline& file, const Names& tested, const BuildSettings& settings,
               const HostTools& tools);

  [[nodiscard]] std::optional<std::string> cached() const;

  /// Empty if the host compiler objects.
  [[nodiscard]] std::optional<std::string> build() const;

 private:
  [[nodiscard]] std::string with_lines(std::string executable) const;

  const HostView& view_;
  const BuildSettings& settings_;
  const HostTools& tools_;
  std::string source_;
  std::vector<std::string> flags_;
  std::string key_;
};

/// The same for two executables that differ only in the source lines that their calls report.
[[nodiscard]] std::string hash_of_launcher(std::string_view executable);

}  // namespace warpsmith
