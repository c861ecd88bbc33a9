#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/base/toml_value.hpp"

namespace warpsmith {

// What the user's settings and a campaign's file share. Everything throws an InputError that points at the line.

/// Checks `format`, and that there is no key but these.
void check_settings_keys(const TomlValue& file, std::vector<std::string> keys);

/// Calls `read` with the key's value, if it is there, and adds the line to an InputError that lacks one. A number is
/// passed as text, since a length of time or a size may be written either way.
void read_text_at(const TomlValue& table, std::string_view key, const std::function<void(const std::string&)>& read);

/// Empty if the key is absent.
[[nodiscard]] std::string text_in(const TomlValue& table, std::string_view key);

/// One text, or a list of them.
[[nodiscard]] std::vector<std::string> texts_in(const TomlValue& table, std::string_view key);

[[nodiscard]] std::optional<int> count_in(const TomlValue& table, std::string_view key, int least, int most);
[[nodiscard]] std::optional<std::uint64_t> seed_in(const TomlValue& table);

/// In its usual spelling. Whether a GPU is there is not asked.
[[nodiscard]] std::string device_in(const TomlValue& value);

}  // namespace warpsmith
