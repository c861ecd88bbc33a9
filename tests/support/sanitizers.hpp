#pragma once

namespace warpsmith {

/// For the few tests that cannot run in a build of scripts/sanitize.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

}  // namespace warpsmith
