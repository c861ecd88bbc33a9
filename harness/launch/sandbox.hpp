#pragma once

#include <memory>
#include <string_view>

#include "harness/base/process.hpp"

namespace warpsmith {

/// The exit status of a child that could not be confined, and so was never started.
inline constexpr int sandbox_failed_status = 126;

/// Starts a static executable that can compute, and use `channel` (as descriptor 3) and `output` (as 1 and 2), and
/// nothing else. It has no environment. Any other system call ends it with SIGSYS. It dies with the calling thread.
/// On a machine with no seccomp it has only the limits on memory and output: see `confinement_gap`.
[[nodiscard]] std::unique_ptr<Child> start_confined(std::string_view executable, const Descriptor& channel,
                                                    const Descriptor& output);

}  // namespace warpsmith
