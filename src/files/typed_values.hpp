#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace warpsmith {

// Values that people type, as flags and in settings files alike.

/// With the home folder for a leading `~`, which no shell expands in a file, a tool call or after `=`.
[[nodiscard]] std::string expand_home(std::string_view path);

/// "emulator:h100" for "Emulator: H100". The path of a device's description keeps its letter case.
[[nodiscard]] std::string device_spelling(std::string_view typed);

/// "8G", "1.5 GiB", "500MB" or a number of bytes. Every prefix is a power of 1024, as GPU memory is sold.
/// Throws InputError.
[[nodiscard]] std::uint64_t parse_memory_size(std::string_view typed);

}  // namespace warpsmith
