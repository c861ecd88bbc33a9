#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace warpsmith {

/// 32 hex digits that name the parts, in order. The same on every machine.
[[nodiscard]] std::string content_hash(std::initializer_list<std::string_view> parts);

/// A seed of its own for each purpose, so that adding a draw in one place changes no other.
[[nodiscard]] std::uint64_t derive_seed(std::uint64_t seed, std::string_view purpose);

}  // namespace warpsmith
