#pragma once

#include <string>
#include <vector>

#include "agents/search/ledger.hpp"
#include "knowledge_base/experience.hpp"

namespace warpsmith::agents {

/// The key under which lessons about a judged candidate are kept: its bound, or its verdict if it was rejected.
[[nodiscard]] Situation situation_of(const Ledger& ledger, const Version& version);

/// The workload with the most to gain. Null if none was timed.
[[nodiscard]] const WorkloadProfile* main_workload(const Evaluation& evaluation);

/// The kinds of operator that the run's task is of. The first is its lessons' category.
[[nodiscard]] std::vector<std::string> operators_of(const Ledger& ledger);

// Each stores a trial from the harness's figures alone. What the harness could not judge teaches nothing.
void learn_from_change(const Ledger& ledger, const std::string& technique, const Version& parent, const Version& child);
void learn_from_repair(const Ledger& ledger, const Version& broken, const Version& repair);

/// Keeps the result, if it is a gain, as an example for other tasks and a starting point for this one.
void learn_from_result(const Ledger& ledger, const RunResult& result);

/// The results of earlier runs on the same baseline, then those of the same call and tensors; the most promising first.
[[nodiscard]] std::vector<Winner> earlier_winners(const Ledger& ledger);

/// The same for two sources that differ only in comments and layout.
[[nodiscard]] std::string hash_of_code(std::string_view source);

/// The same for two tasks whose files can stand in for each other.
[[nodiscard]] std::string signature_of(const Task& task);

}  // namespace warpsmith::agents
