#pragma once

#include <string>
#include <vector>

#include "harness/base/finding.hpp"
#include "harness/verify/cases/case.hpp"

namespace warpsmith {

/// A call of the launcher, or several in a row.
struct Call {
  Case test;
  bool reuses_tensors = false;  ///< It gets the pointers of the call before it, where those are large enough.
  int times = 1;                ///< Further times reuse the tensors, with two sets of values by turns.
  bool is_idle = false;         ///< No kernel runs and nothing is judged: it only counts as a call.

  /// Positions of two reused tensors that take each other's memory in this call. One named twice gets other memory.
  std::optional<std::pair<std::size_t, std::size_t>> exchanged;
};

/// How much of a call runs.
enum class Depth { whole, sampled_blocks, launches_only };

/// The calls of one freshly loaded program, the last of which failed.
struct CallRecord {
  Depth depth = Depth::whole;
  bool is_on_gpu = false;
  std::vector<Call> calls;

  [[nodiscard]] int count() const;
};

/// A Rejection that knows how to meet it again.
struct FailedCalls : Rejection {
  FailedCalls(const Finding& found, CallRecord made) : Rejection(found.verdict, {}), record(std::move(made)) {
    finding = found;
    finding.axes = record.calls.back().test.axes;
  }

  CallRecord record;
};

/// JSON. Inputs follow from their seeds, so it holds only a hash of them.
[[nodiscard]] std::string record_to_text(const Task& task, const CallRecord& record);

/// Throws InputError unless it is a record for this task, whose inputs come out as they did.
[[nodiscard]] CallRecord record_from_text(const Task& task, const std::string& text);

}  // namespace warpsmith
