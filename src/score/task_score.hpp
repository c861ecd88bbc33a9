#pragma once

#include "harness/evaluator.hpp"
#include "harness/task/task.hpp"
#include "src/score/record.hpp"

namespace warpsmith::score {

/// Fills in what the harness found of `job`. Times are rounded, so that those read back from a file equal them.
void add_evaluation(TaskScore& score, const Task& task, const Job& job, const Evaluation& evaluation);

}  // namespace warpsmith::score
