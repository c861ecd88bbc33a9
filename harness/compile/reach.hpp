#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "harness/compile/outline.hpp"

namespace warpsmith {

// Closer answers than `needed_by` gives. They trust the outline's expansion of macros, so no rule may rest on them.

/// All declarations but the functions that `call` does not reach.
[[nodiscard]] std::vector<bool> called_by(const Outline& outline, std::string_view call);

/// Only the declarations that `call` or one that `is_root` accepts leads to, of any kind. An operator, a member that is
/// defined outside its type, or a specialisation goes with the types that it names.
[[nodiscard]] std::vector<bool> used_by(const Outline& outline, std::string_view call,
                                        const std::function<bool(const Declaration&)>& is_root = {});

/// The words of `call` and of the declarations that `used` marks.
[[nodiscard]] Names words_used(const Outline& outline, std::string_view call, const std::vector<bool>& used);

}  // namespace warpsmith
