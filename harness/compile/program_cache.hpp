#pragma once

#include <optional>
#include <string>

#include "harness/compile/build.hpp"

namespace warpsmith {

/// Empty if there is no entry under `key`, or a damaged one.
[[nodiscard]] std::optional<Build> find_cached_build(const std::string& key);

/// Also drops the least recently used entries once the cache is over its size limit.
void cache_build(const std::string& key, const Build& build);

}  // namespace warpsmith
