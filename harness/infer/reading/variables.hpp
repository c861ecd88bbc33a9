#pragma once

#include <optional>

#include "harness/infer/reading/code.hpp"

namespace warpsmith::infer {

/// A variable, parameter or field, as it is declared.
struct Variable {
  std::string_view name;  ///< Empty for a parameter without one.
  Code type;              ///< Up to the first `*`, `&` or name.
  int pointers = 0;
  std::vector<Code> extents;  ///< Of the array that it is or, if `points_to_array`, that it points to.
  bool points_to_array = false;
  Code initialiser;  ///< Without the `=` or the brackets.
  Code declarator;   ///< From its name to the end of its initialiser.
};

/// Nothing if the statement declares none. It may end in a semicolon.
[[nodiscard]] std::vector<Variable> variables_declared_by(Code statement);

/// Those of a function or of a template, given what its brackets hold.
[[nodiscard]] std::vector<Variable> parameters_in(Code list);

/// What runs before a place in a function's body, and under which conditions that place is reached.
struct Approach {
  std::vector<Code> statements;  ///< In order. A loop or a branch that has ended is one.
  std::vector<Code> counters;    ///< Those of the statements that begin the loops around the place.
  std::vector<std::pair<std::string_view, Code>> equalities;  ///< From `if (tile == 16)` and `case 16:`.
};

[[nodiscard]] Approach approach_to(Code body, const Token& place);

}  // namespace warpsmith::infer
