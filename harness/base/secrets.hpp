#pragma once

#include <string>
#include <string_view>

namespace warpsmith {

/// Marks an environment variable as holding a key, for the rest of the process.
void keep_secret(const std::string& variable);

/// Whether a NAME=VALUE entry is of such a variable, and so may reach no child process.
[[nodiscard]] bool is_secret(std::string_view entry);

/// With "[key]" for every key.
[[nodiscard]] std::string message_without_keys(std::string text);

/// As above, but a key that could be a word of the code stays. Local servers take any word as a key.
[[nodiscard]] std::string code_without_keys(std::string text);

}  // namespace warpsmith
