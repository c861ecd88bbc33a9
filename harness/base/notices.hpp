#pragma once

#include <string>
#include <vector>

namespace warpsmith {

/// For trouble with this machine that was worked around, and belongs to no one result. Safe to call from any thread.
void post_notice(const std::string& text);

/// Those posted in this process since the last call, each once.
[[nodiscard]] std::vector<std::string> take_notices();

}  // namespace warpsmith
