#pragma once

#include <span>
#include <string>

#include "src/cli/usage.hpp"

namespace warpsmith::cli {

/// The script that a shell loads. It knows no flag: it asks `warpsmith --complete`, so it cannot fall behind.
/// Throws InputError for a shell that has none.
[[nodiscard]] std::string completion_script(const std::string& shell);

/// What may stand for the last of `words`, which are those typed after the program's name. The first line is `files`
/// if the shell should offer paths too, else `words`. Each other line is a value, then perhaps a tab and its help.
[[nodiscard]] std::string completions(const Usage& program, std::span<const std::string> words);

}  // namespace warpsmith::cli
