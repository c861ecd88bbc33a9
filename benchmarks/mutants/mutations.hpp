#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpsmith::mutants {

/// A file with one mechanical change.
struct Mutant {
  std::string kind;  ///< Such as "shift a bound".
  int line = 0;
  std::string changed_line;  ///< As it now reads; with the line's number, it names the mutant.
  std::string source;
};

/// Every mutant of every kind, in a fixed order. Some will not compile.
[[nodiscard]] std::vector<Mutant> mutants_of(std::string_view source);

}  // namespace warpsmith::mutants
