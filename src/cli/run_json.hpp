#pragma once

#include "harness/base/json_fwd.hpp"
#include "knowledge_base/records.hpp"

namespace warpsmith::cli {

/// The fields that `optimize` and `runs` print of how a run ended.
void add_result(Json& object, const RunResult& result);

[[nodiscard]] Json outcomes_to_json(const CandidateCounts& counts);

/// `calls`, `input_tokens` and `output_tokens`.
void add_usage(Json& object, std::span<const ModelCall> calls);

}  // namespace warpsmith::cli
