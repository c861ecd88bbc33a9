#pragma once

#include "harness/task/task.hpp"
#include "src/score/record.hpp"

// With no reference, a task's own kernel is its truth, so it agrees with itself whatever a change does to it. `--save`
// therefore keeps the code, and the gate judges the changed code against that.

namespace warpsmith::score {

/// The code that the task's call reaches, with the user's headers inside it and no comments or indentation. Empty for
/// a task with a reference.
[[nodiscard]] std::string source_to_keep(const Task& task);

/// What the gate has to say of the results of a correct task whose code differs from the saved code, if anything.
[[nodiscard]] std::optional<Remark> remark_on_results(const TaskScore& task);

}  // namespace warpsmith::score
