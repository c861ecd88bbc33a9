#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/compile/build.hpp"
#include "harness/compile/outline.hpp"

namespace warpsmith {

// A delivered file may hold nothing new that was not compiled and checked. "New" is against the task's own source.
// docs/search.md has the rules. Sources have LF line ends.

struct Remark {
  int line = 0;
  std::string text;
};

struct Trimmed {
  std::string source;
  std::vector<Remark> removed;  ///< By the lines of the source that was given.
};

/// Leaves of each new conditional only the branch that nvcc compiles for the device, and no question that another build
/// could answer differently. Runs the preprocessor if there is one. Throws a Rejection if that objects.
[[nodiscard]] Trimmed without_skipped_branches(std::string_view source, const BuildSettings& settings);

/// Drops the new functions, kernels, methods, types and constants that the task's call does not reach. `source` may be
/// a slice, whose file uses `used_outside`.
[[nodiscard]] Trimmed without_leftovers(std::string_view source, const BuildSettings& settings,
                                        const std::vector<std::string>& used_outside = {});

/// What is new in a whole file and acts beyond the call, on the rest of the user's file or program, where no check sees
/// it. Each remark says how to mend it.
[[nodiscard]] std::vector<Remark> side_effects(std::string_view file, const BuildSettings& settings);

/// The functions of the user's file that the call does not need, and that `file` has lost or changed.
[[nodiscard]] std::vector<Remark> lost_functions(std::string_view file, const BuildSettings& settings);

/// The editable headers that `file` would leave unfit for the user's other files: cut off in the midst of a
/// declaration, or without their guard against being read twice.
[[nodiscard]] std::vector<Remark> headers_left_open(std::string_view file, const BuildSettings& settings);

/// The constants and macros whose values `file` has changed, and that code beyond the call uses too.
[[nodiscard]] std::vector<std::string> shared_constants_changed(std::string_view file, const BuildSettings& settings);

/// Whether `source` has the functions that the task's call names.
[[nodiscard]] bool defines_call(std::string_view source, const BuildSettings& settings);

/// For each declaration, whether the call, a header of the user's, or something that needs no name leads to it.
[[nodiscard]] std::vector<bool> reached_by_call(const Outline& outline, const BuildSettings& settings);

/// Whether a declaration makes code run before `main` or after it.
[[nodiscard]] bool runs_unasked(const Outline& outline, const Declaration& declaration);

}  // namespace warpsmith
