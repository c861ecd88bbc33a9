#pragma once

#include "harness/device_choice.hpp"
#include "src/cluster/protocol.hpp"
#include "src/score/record.hpp"

namespace warpsmith::score {

/// This machine's, or those of a cluster's `workers` if there are any. Throws EnvironmentError if it has no compiler,
/// or they have several.
[[nodiscard]] Conditions present_conditions(const DeviceChoice& device, bool faithful, std::uint64_t seed,
                                            const std::vector<cluster::Presence>& workers = {});

/// Throws InputError, which names each difference, unless times taken under the two can be compared. The seeds may
/// differ. `file` holds `theirs`.
void require_comparable(const Conditions& ours, const Conditions& theirs, const std::string& file);

/// "an emulated NVIDIA H100 SXM, built by nvrtc 13.0.88, seed 1".
[[nodiscard]] std::string describe(const Conditions& conditions);

}  // namespace warpsmith::score
