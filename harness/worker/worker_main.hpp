#pragma once

#include <string_view>

namespace warpsmith {

/// The first argument that makes the program a worker of a WorkerPool.
inline constexpr std::string_view worker_argument = "--evaluation-worker";

/// Serves the pool on descriptor 3 until that closes. Returns the exit status.
int worker_main();

}  // namespace warpsmith
