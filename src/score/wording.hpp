#pragma once

#include "src/files/text_table.hpp"
#include "src/score/record.hpp"

// What the printers share, so that they agree.

namespace warpsmith::score {

/// False if each task's own kernel was scored. Speed-ups would then all be 1, and are not shown.
[[nodiscard]] bool has_speedups(const Scoreboard& board);

/// Its rows follow `board.tasks`.
[[nodiscard]] Table task_table(const Scoreboard& board);

/// A row for each category if there are several, and then one for all.
[[nodiscard]] Table totals_table(const Scoreboard& board);

/// "The gate failed" or "48 of 50 correct".
[[nodiscard]] std::string headline(const Scoreboard& board);

/// Whole sentences on what was compared, where the times come from, and how they count.
[[nodiscard]] std::vector<std::string> footnotes(const Scoreboard& board);

/// "correct, 1.42×", or the kind of its fault.
[[nodiscard]] std::string describe(const TaskScore& task);

/// "kernel.cu:12".
[[nodiscard]] std::string describe(const SourceLine& line);

/// The message, then the line with its code and how to replay it. It has no line end.
[[nodiscard]] std::string describe(const Remark& remark);

}  // namespace warpsmith::score
