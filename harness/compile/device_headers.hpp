#pragma once

#include <string>
#include <vector>

#include "harness/compile/nvrtc.hpp"
#include "harness/compile/outline.hpp"

namespace warpsmith {

/// What NVRTC is given in place of the headers that it cannot read, and how a file's compilation starts.
struct DeviceHeaders {
  /// The prelude, and the slow libraries that the file includes before anything that could change their meaning.
  NvrtcInput start;
  bool start_is_slow = false;

  std::vector<NvrtcHeader> others;  ///< Those that the start does not need.
};

/// `source` has no local headers left.
[[nodiscard]] DeviceHeaders device_headers(std::string_view source, const Outline& outline);

}  // namespace warpsmith
