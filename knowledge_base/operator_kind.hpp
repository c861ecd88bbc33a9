#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/evaluation.hpp"
#include "harness/task/task.hpp"
#include "knowledge_base/playbook.hpp"

namespace warpsmith {

/// The kinds of operator that a task is of; at least one. The first, which keys its lessons, is its category's. Failing
/// that it follows from the names of its functions, and failing those from what the baseline's `code` does.
/// `profile` is the baseline's, and may be null.
[[nodiscard]] std::vector<std::string> operator_kinds(const Playbook& playbook, const Task& task, std::string_view code,
                                                      const WorkloadProfile* profile);

}  // namespace warpsmith
