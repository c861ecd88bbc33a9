#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/base/json_fwd.hpp"

namespace warpsmith {

/// A line of the user's.
struct SourcePlace {
  std::string file;  ///< A header, from the folder of the .cu file; empty for that file itself.
  int line = 0;

  bool operator==(const SourcePlace&) const = default;
};

/// Where the lines of a source that holds its editable headers come from. The harness counts lines of that one text,
/// and people are shown those of their own files. For any other source it changes nothing.
struct LineMap {
  /// The lines from `first` up to the next stretch.
  struct Stretch {
    int first = 0;
    SourcePlace start;
  };

  LineMap() = default;
  explicit LineMap(std::string_view source);

  [[nodiscard]] SourcePlace place(int line) const;

  /// "kernels/gemm.cuh:12". `file_name` is what the .cu file is called.
  [[nodiscard]] std::string describe(int line, std::string_view file_name) const;

  /// With "line 12 of kernels/gemm.cuh" for "line 57".
  [[nodiscard]] std::string reworded(std::string_view message) const;

  /// With the user's files and lines for those of the compiled file.
  [[nodiscard]] std::string in_compiler_log(std::string_view log, std::string_view file_name) const;

  std::vector<Stretch> stretches;
};

/// Gives each "line" within `object` as its user counts it, with a "file" if that is a header, and rewords the
/// messages.
void place_lines(Json& object, const LineMap& lines);

/// Undoes that, and returns the map.
[[nodiscard]] LineMap unplace_lines(Json& object);

}  // namespace warpsmith
