#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "harness/compile/outline.hpp"

namespace warpsmith {

// The fast way's two views of one file. Both keep every line at its number.

struct HostView {
  std::string source;                  ///< Plain C++: kernels are stubs, and launches are calls.
  std::set<std::string> device_names;  ///< The kernels and the device variables, without their namespaces.

  /// The lines of its launches and copies; 0 in a header. The source reads them from a table, so that it stays the same
  /// when a kernel above them grows.
  std::vector<int> lines;
};

/// Without what only device code uses. Empty if the file holds something that only nvcc can take apart.
[[nodiscard]] std::optional<HostView> host_view(std::string_view source, const Outline& outline, std::string_view call);

/// What is named in `wanted`, device code whose text is not in `known_good`, and what those reach. Host functions and
/// variables are left out or made to fail in ptxas: NVRTC would accept their use in a kernel, and nvcc does not.
[[nodiscard]] std::string device_view(std::string_view source, const Outline& outline, std::string_view wanted,
                                      const std::set<std::string>& known_good);

/// Cooperative groups, CUB and libcu++: seconds to parse.
[[nodiscard]] bool is_library_header(std::string_view name);

}  // namespace warpsmith
