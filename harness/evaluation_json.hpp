#pragma once

#include "harness/base/json_fwd.hpp"
#include "harness/evaluation.hpp"

namespace warpsmith {

/// The object that `verify --json` and `profile --json` print, and that the knowledge base stores.
[[nodiscard]] Json evaluation_to_json(const Evaluation& evaluation);
[[nodiscard]] Evaluation evaluation_from_json(const Json& object);

[[nodiscard]] Json values_to_json(const NamedValues& values);
[[nodiscard]] NamedValues values_from_json(const Json& object);

[[nodiscard]] Json axes_to_json(const Axes& axes);
[[nodiscard]] Axes axes_from_json(const Json& object);

}  // namespace warpsmith
