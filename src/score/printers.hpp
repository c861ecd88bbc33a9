#pragma once

#include "src/score/record.hpp"

namespace warpsmith::score {

[[nodiscard]] std::string terminal_text(const Scoreboard& board);

/// Short enough for a pull request's comment.
[[nodiscard]] std::string markdown_text(const Scoreboard& board);

/// One page that needs no network and runs no script.
[[nodiscard]] std::string html_text(const Scoreboard& board);

/// A test case for each task, and a suite for each category.
[[nodiscard]] std::string junit_text(const Scoreboard& board);

/// SARIF 2.1.0, with a result for each remark. A file is named from the top of the git repository that holds it.
[[nodiscard]] std::string sarif_text(const Scoreboard& board);

}  // namespace warpsmith::score
