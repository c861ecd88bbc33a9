#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "agents/tuner/literal.hpp"

namespace warpsmith::agents {

/// A whole number that a source file names. Definitions with one name and one value count as one, since a kernel and
/// its launcher often each hold a copy.
struct Constant {
  std::string name;
  std::int64_t value = 0;
  std::vector<Literal> sites;
  std::set<int> lines_used;
};

[[nodiscard]] bool is_set_by_flag(std::string_view name, std::span<const std::string> flags);

/// The `#define`, `constexpr` and `const` integers that are worth changing, in the file's order. Leaves out those that
/// are derived from others, unused, used only by `#if`, or set by a -D among the flags.
[[nodiscard]] std::vector<Constant> find_constants(std::string_view source, std::span<const std::string> compile_flags);

// What a name suggests.
[[nodiscard]] bool counts_threads(std::string_view spelling, std::int64_t value);
[[nodiscard]] bool is_padding(std::string_view name);

/// The values worth trying, ascending, its own among them.
[[nodiscard]] std::vector<std::int64_t> sensible_values(std::string_view name, std::int64_t own);

/// From 0 to 1: how much a name suggests a size that is free to change, rather than a fact of the problem.
[[nodiscard]] double promise_of(std::string_view spelling);

}  // namespace warpsmith::agents
