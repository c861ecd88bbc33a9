#pragma once

#include "src/score/corpus.hpp"
#include "src/score/record.hpp"

namespace warpsmith::score {

/// The remarks of a board with no gate: every fault is an error.
void review(Scoreboard& board);

/// Those of a board that has a gate, for which only what is new since `saved` is an error. `removed` are the paths of
/// saved tasks that are gone.
void review(Scoreboard& board, const Scoreboard& saved, const std::vector<std::string>& removed);

/// Gives a saved task that has moved its new path, where its name leaves no doubt.
void follow_moves(Scoreboard& saved, const std::vector<CorpusTask>& corpus);

/// "5%" as 0.05. Throws InputError.
[[nodiscard]] double parse_threshold(const std::string& text);

}  // namespace warpsmith::score
