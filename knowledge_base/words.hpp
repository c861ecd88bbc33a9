#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

using Stems = std::vector<std::string>;

/// The words of a phrase or an identifier, less their endings and less those that say nothing, so that "Vectorised
/// loads" and "useVectorLoad" give the same.
[[nodiscard]] Stems stems_of(std::string_view text);

/// The same for the same stems in any order.
[[nodiscard]] std::string key_of(std::span<const std::string> stems);

/// The parts of a text that are not empty.
[[nodiscard]] std::vector<std::string> parts_between(std::string_view text, std::string_view separator);

[[nodiscard]] bool is_among(std::string_view word, std::span<const std::string> words);

}  // namespace warpsmith
