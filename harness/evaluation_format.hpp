#pragma once

#include <array>
#include <string_view>

// What the writer and the reader of evaluation_json.hpp share.
namespace warpsmith {

/// Stays as it is when a field is added, since a reader passes over fields that it does not know and does without those
/// that are missing. It rises only if a field changes its meaning.
inline constexpr int evaluation_format = 1;

/// In the order of CounterSource.
inline constexpr std::array<std::string_view, 3> counter_source_names{"emulator", "emulator_sampled", "card"};

}  // namespace warpsmith
