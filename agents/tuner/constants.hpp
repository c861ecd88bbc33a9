#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith::agents {

/// A whole number that a source file names. Definitions with one name and one value count as one, since a kernel and
/// its launcher often each hold a copy.
struct Constant {
  /// A literal's digits, without its prefix or suffix.
  struct Site {
    std::size_t offset;
    std::size_t length;
    int base;
  };

  std::string name;
  std::int64_t value = 0;
  std::vector<Site> sites;
  std::set<int> lines_used;
};

[[nodiscard]] bool is_set_by_flag(std::string_view name, std::span<const std::string> flags);

/// The `#define`, `constexpr` and `const` integers that are worth changing, in the file's order. Leaves out those that
/// are derived from others, unused, used only by `#if`, or set by a -D among the flags.
[[nodiscard]] std::vector<Constant> find_constants(std::string_view source, std::span<const std::string> compile_flags);

/// The source with `values[i]` for `constants[i]`, and no other byte changed.
[[nodiscard]] std::string with_values(std::string_view source, std::span<const Constant> constants,
                                      std::span<const std::int64_t> values);

/// The values worth trying, ascending, its own among them.
[[nodiscard]] std::vector<std::int64_t> sensible_values(const Constant& constant);

/// From 0 to 1: how much its name suggests a size that is free to change, rather than a fact of the problem.
[[nodiscard]] double promise_of(const Constant& constant);

}  // namespace warpsmith::agents
