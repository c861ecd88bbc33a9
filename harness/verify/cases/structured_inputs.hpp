#pragma once

#include "harness/verify/cases/case.hpp"

namespace warpsmith {

/// What the case's `redraw` adds to this tensor's seed. The inputs of `prepare` change only when singled out, since
/// they stand for weights, which outlast many calls.
[[nodiscard]] std::uint64_t redraw_of(const Task& task, std::size_t position, const Case& test);

/// Whether a file, a list or a formula gives the input its values in this case.
[[nodiscard]] bool is_given(const Task& task, const Tensor& tensor, const Case& test);

/// Gives the source of the input at this position its structure, or the values that a file or a formula sets.
/// The source then points into the task. Throws InputError if the shape has no room for the structure.
void add_structure(sweep::Source& source, const Task& task, std::size_t position, const Case& test);

}  // namespace warpsmith
