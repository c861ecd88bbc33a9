#pragma once

#include "harness/base/toml_value.hpp"
#include "harness/task/task.hpp"

namespace warpsmith {

/// One word stands for a list of one.
[[nodiscard]] std::vector<TomlValue> list_of(const TomlValue& value);

/// The place among `choices` of a word in any letter case. Fails with the nearest.
[[nodiscard]] std::size_t choice_of(const TomlValue& value, const std::vector<std::string>& choices);

/// Reads `allow`, `precision` and `accumulator`.
void read_judging_keys(const TomlValue& root, Task& task);

/// Reads `non_finite` and `ties`, once the tensor has its type and role.
void read_judging_keys(const TomlValue& entry, Tensor& tensor);

}  // namespace warpsmith
