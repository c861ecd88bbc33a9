#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpsmith::agents {

/// One hunk of a diff, or one SEARCH/REPLACE block.
struct Edit {
  struct Line {
    char mark;  ///< ' ', '-' or '+'.
    std::string text;
  };

  std::vector<Line> lines;

  /// Where it claims to start, from 1; 0 if it does not say. Models miscount, so it only breaks ties.
  int near_line = 0;
};

/// The SEARCH/REPLACE blocks anywhere in a text.
[[nodiscard]] std::vector<Edit> replacements_in(std::string_view text);

/// The hunks of a unified diff, with or without its headers and counts.
[[nodiscard]] std::vector<Edit> hunks_in(std::string_view diff);

struct Edited {
  std::string text;
  std::string problem;  ///< Why an edit has no place, for its writer. If there is one, `text` is empty.
};

/// Makes the edits in order, whatever their indentation, spacing and blank lines. None is made unless all can be.
[[nodiscard]] Edited apply_edits(std::string_view text, const std::vector<Edit>& edits);

}  // namespace warpsmith::agents
