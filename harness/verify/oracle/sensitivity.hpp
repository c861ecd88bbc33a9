#pragma once

#include <functional>

#include "harness/verify/cases/case.hpp"
#include "harness/verify/processor.hpp"

namespace warpsmith {

/// The task's true outputs for a case's inputs, disturbed.
using TrueOutputs = std::function<Outputs(const Disturbance&)>;

/// For each element of each float output, how much honest rounding can move it beyond what its own size suggests. It
/// is found from outside, by running the oracle on inputs that are changed by about `nudge` of their size.
[[nodiscard]] Outputs sensitivity(Processor& processor, const Task& task, const Case& test, double nudge,
                                  const Outputs& truth, const TrueOutputs& run);

/// Where a result jumps, as at a rounding boundary or a tie, an error of rounding alone gives another right answer.
struct AnswerSearch {
  std::size_t output = 0;
  double nudge = 0;         ///< The size of such an error.
  double shift = 0;         ///< And of one that comes from adding a small value to a usual one.
  std::size_t choices = 0;  ///< If the output holds indices, how many there are to choose from.
  bool breaks_ties = false;
  std::function<Score(const Array& answers)> score;  ///< Of the output against such answers.
};

/// Scores `got` against the nearest of the oracle's answers for slightly changed inputs, element by element.
[[nodiscard]] Score score_against_near_answers(Processor& processor, const Case& test, const Array& got,
                                               const Array& truth, const AnswerSearch& search, const TrueOutputs& run);

}  // namespace warpsmith
