#pragma once

#include "harness/verify/bench.hpp"

namespace warpsmith {

/// Says what the cases since the last call were judged by, and what that cannot know.
void note_oracle(Bench& bench, Evaluation& evaluation);

}  // namespace warpsmith
