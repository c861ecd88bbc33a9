#pragma once

#include "harness/base/json_fwd.hpp"
#include "knowledge_base/records.hpp"

namespace warpsmith::cli {

/// The fields that `optimize` and `runs` print of how a run ended.
void add_result(Json& object, const RunResult& result);

}  // namespace warpsmith::cli
