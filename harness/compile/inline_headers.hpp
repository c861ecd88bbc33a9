#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "harness/compile/include_scope.hpp"

namespace warpsmith {

/// `source` with the user's own headers in place of their includes, and `#line` directives that keep each line's file
/// and number. Empty where only a preprocessor could do it right, and for headers as large as a library's.
[[nodiscard]] std::optional<std::string> with_headers_inlined(std::string_view source, const IncludeScope& scope);

/// Whether one `#ifndef NAME`, `#define NAME` ... `#endif` holds all of a file.
[[nodiscard]] bool has_include_guard(const std::vector<Token>& tokens, const std::vector<Directive>& directives);

/// By such a guard, or by `#pragma once`.
[[nodiscard]] bool is_read_once(const std::vector<Token>& tokens, const std::vector<Directive>& directives);

}  // namespace warpsmith
