#pragma once

#include "harness/base/files.hpp"
#include "harness/base/json_fwd.hpp"
#include "src/score/record.hpp"

namespace warpsmith::score {

/// What `score --json` prints.
[[nodiscard]] Json score_to_json(const Scoreboard& board);

/// What `--save` writes: the part of that which the gate needs, with nothing of the machine, laid out for a diff.
[[nodiscard]] std::string saved_text(const Scoreboard& board);

/// The conditions and tasks of files of either kind, put together. Throws InputError, also if two of them are not
/// comparable or hold the same task.
[[nodiscard]] Scoreboard read_scores(const std::vector<std::string>& files);

/// Throws InputError if a later warpsmith saved the file.
void require_replaceable(const Path& file);

}  // namespace warpsmith::score
