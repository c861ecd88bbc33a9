#pragma once

#include <string_view>
#include <vector>

#include "harness/base/json_fwd.hpp"
#include "harness/base/launch_shape.hpp"
#include "harness/task/task.hpp"

namespace warpsmith::gpu_check {

/// The first argument that makes the program a probe. The next two are files: the request and the figures.
inline constexpr std::string_view probe_argument = "--probe";

/// Uses the card, and returns figures without judging them. `request` holds `gpu`, `threads`, usually `task`, and
/// one of these as `probe`:
///
///   card         its name and ceilings
///   agreement    one call on the emulator and on the card: outputs, times, and counters if `count`
///   evaluation   the task's source judged against itself, several times; `resize_to_us` picks the shape
///   kernels      the measured time of each kernel of one call
///   bare         `calls` calls of `source` and nothing else, for one of NVIDIA's tools to watch
[[nodiscard]] Json run_probe(const Json& request);

/// An entry for each output, which says where the two differ. Integers must be equal, and floats as close as two
/// honest sums of `terms` terms.
[[nodiscard]] Json compare_outputs(const Task& task, const Axes& axes, const std::vector<Bytes>& emulated,
                                   const std::vector<Bytes>& on_card, double terms);

}  // namespace warpsmith::gpu_check
