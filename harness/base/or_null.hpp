#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "harness/base/json_fwd.hpp"

// For source files only, since it brings in the whole JSON library.

namespace warpsmith {

template <typename Value>
[[nodiscard]] Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

[[nodiscard]] inline Json null_if_empty(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace warpsmith
