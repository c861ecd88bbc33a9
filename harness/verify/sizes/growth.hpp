#pragma once

#include "harness/emulator/ptx/syntax.hpp"
#include "harness/verify/subject.hpp"

// Whether a file does at a declared shape what its smaller shapes predict. Neither is a finding, only a reason to run
// a shape whole.
namespace warpsmith {

/// Doubles the axes in turn, from `scaled` up to `declared`. Returns the shapes, largest first, at which a size, an
/// argument or one of the `launch_values` changes otherwise than it did the last time that the same axis doubled.
[[nodiscard]] std::vector<Axes> turning_points(const Subject& subject, const emulator::ptx::Unit& unit,
                                               const Axes& scaled, const Axes& declared);

/// Whether random blocks read or write a smaller share of a large tensor at the case's shape than at `scaled`.
[[nodiscard]] bool touches_less(const Subject& subject, const Axes& scaled, const Case& declared);

}  // namespace warpsmith
