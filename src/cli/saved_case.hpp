#pragma once

#include "harness/evaluator.hpp"
#include "harness/task/task_request.hpp"

namespace warpsmith::cli {

/// A failure, as what caused it. The seed gives the failing case and those before it, which a launcher may remember.
struct SavedCase {
  TaskRequest task;
  std::string device;
  Job job;
};

/// Writes it under the data folder, named by its content. Returns its path.
[[nodiscard]] Path save_case(const SavedCase& saved);

/// Throws InputError.
[[nodiscard]] SavedCase read_case(const Path& file);

}  // namespace warpsmith::cli
