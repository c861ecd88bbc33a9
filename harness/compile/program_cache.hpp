#pragma once

#include <functional>
#include <optional>
#include <string>

#include "harness/compile/build.hpp"

namespace warpsmith {

/// Keeps a folder of the cache under 1 GiB, by dropping the files that were written or used longest ago.
void drop_oldest(const Path& folder);

/// Empty if there is no entry under `key`, or a damaged one.
[[nodiscard]] std::optional<Build> find_cached_build(const std::string& key);

/// Also drops the least recently used entries once the cache is over its size limit.
void cache_build(const std::string& key, const Build& build);

/// A file that many builds share, such as a precompiled header. If the cache has no sound copy, one thread or process
/// calls `build` while others wait. That returns the file which it made in `scratch`; if it returns no path, so does
/// this.
[[nodiscard]] Path built_once(const std::string& name, const std::function<Path(const Path& scratch)>& build);

}  // namespace warpsmith
