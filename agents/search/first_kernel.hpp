#pragma once

#include "agents/roles/prompts.hpp"
#include "agents/search/model_line.hpp"

namespace warpsmith::agents {

struct FirstKernel {
  std::optional<Version> last;  ///< The last file that was judged: the correct one, if there is one.
  CandidateCounts counts;       ///< Of the coder's proposals, the correct one among the timed.

  [[nodiscard]] bool is_correct() const { return last && last->evaluation && !last->evaluation->finding; }
};

/// Has the coder write a kernel for a task that has none, and mend it until it is correct or a limit is met.
/// `blank` is any evaluation on the run's device.
[[nodiscard]] FirstKernel write_first_kernel(Journal& journal, ModelLine& line, const Evaluation& blank,
                                             const std::stop_token& stop);

/// What a result that began with such a kernel has been checked against, as a sentence for the user.
[[nodiscard]] std::string grounds_of_first_kernel(const Task& task);

}  // namespace warpsmith::agents
