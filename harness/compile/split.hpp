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
};

/// Empty if the file holds something that only nvcc can take apart.
[[nodiscard]] std::optional<HostView> host_view(std::string_view source, const Outline& outline, std::string_view call);

/// Only what is named in `wanted`, and what that reaches. Host functions and variables are left out even if they are
/// reached: NVRTC would accept their use in a kernel, and nvcc does not.
[[nodiscard]] std::string device_view(std::string_view source, const Outline& outline, std::string_view wanted);

}  // namespace warpsmith
