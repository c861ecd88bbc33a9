#pragma once

#include "harness/base/json_fwd.hpp"
#include "harness/evaluator.hpp"

namespace warpsmith {

// A job and its answer as they go between processes, on one machine or across a cluster.

[[nodiscard]] Json job_to_json(const Job& job);
[[nodiscard]] Job job_from_json(const Json& object);

/// With what `evaluation_to_json` keeps from users.
[[nodiscard]] Json reply_to_json(const Evaluation& evaluation);
[[nodiscard]] Evaluation reply_from_json(const Json& object);

}  // namespace warpsmith
