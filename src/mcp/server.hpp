#pragma once

#include <stop_token>

#include "src/mcp/toolbox.hpp"

namespace warpsmith::mcp {

/// Speaks the Model Context Protocol on standard input and output. When the input ends it answers the calls that are
/// under way, and after a stop request it drops them. Then it interrupts the jobs that are left.
void serve(UserFlags flags, const std::stop_token& stop);

}  // namespace warpsmith::mcp
