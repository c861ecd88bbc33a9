#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace warpsmith {

/// Keeps keys in the order written. Include <nlohmann/json.hpp> in source files only: it is slow to compile.
using Json = nlohmann::ordered_json;

/// Bytes that are not UTF-8 (a Latin-1 comment in a compiler message) become U+FFFD instead of an exception.
[[nodiscard]] std::string json_text(const Json& value, int indent = -1);

}  // namespace warpsmith
