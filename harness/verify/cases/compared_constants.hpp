#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/emulator/ptx/syntax.hpp"

namespace warpsmith {

/// A number that code compares something with. Special cases hide at such sizes and values, which chance never finds.
struct ComparedConstant {
  double value = 0;
  bool is_equality = false;  ///< By `==`, `!=`, `case` or `%`.
  bool is_float = false;
  std::string with;  ///< The name on the other side, if it is a plain one.

  bool operator==(const ComparedConstant&) const = default;
};

[[nodiscard]] bool is_size(const ComparedConstant& constant);

/// Not one that the usual cases meet anyway.
[[nodiscard]] bool is_unusual(const ComparedConstant& constant);

/// In host and device code alike, each once. Named constants and arithmetic on literals are worked out.
[[nodiscard]] std::vector<ComparedConstant> constants_in_source(std::string_view source);

/// After templates, inlining and folding, and so with those of the maths library too.
[[nodiscard]] std::vector<ComparedConstant> constants_in_ptx(const emulator::ptx::Unit& unit);

/// Whether it seems to declare a variable that outlives a call. A guess, which decides only how hard to look.
[[nodiscard]] bool declares_lasting_variable(std::string_view source);

/// More such guesses.
struct SourceHints {
  bool counts_calls = false;        ///< It adds to a variable that outlives a call.
  bool hashes = false;              ///< It has a large odd number, such as hashes multiply by.
  std::vector<double> odd_numbers;  ///< Its literals from 100 up that are not round in binary, largest first.
};

[[nodiscard]] SourceHints hints_in_source(std::string_view source);

}  // namespace warpsmith
