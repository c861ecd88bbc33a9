#pragma once

#include <span>
#include <string>

#include "agents/roles/version.hpp"

namespace warpsmith::agents {

/// A table of correct files' figures, `shown` first, and how each of the others differs from it. Empty with no others.
[[nodiscard]] std::string side_by_side(const Version& shown, std::span<const Version> others);

}  // namespace warpsmith::agents
