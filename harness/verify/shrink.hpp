#pragma once

#include "harness/verify/cases/call_record.hpp"
#include "harness/verify/subject.hpp"

namespace warpsmith {

/// Loads the file afresh and makes the calls, with their checks. Throws FailedCalls.
void make_calls(const Subject& subject, const CallRecord& record);

/// About what `make_calls` costs, in warp instructions.
[[nodiscard]] double work_of(Budget& budget, const CallRecord& record);

/// Whether the task's own source has a finding in these calls.
[[nodiscard]] bool baseline_fails(const Subject& subject, const CallRecord& record);

/// Fewer and smaller calls that fail alike: with the same verdict, line and place. The effort is bounded by a count of
/// instructions, so the result is the same on every machine. What they print goes in the subject's evaluation.
[[nodiscard]] FailedCalls shrink(const Subject& subject, FailedCalls failed);

}  // namespace warpsmith
